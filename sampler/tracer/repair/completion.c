#include "sampler/tracer/repair/completion.h"

#include <string.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/repair/remainder.h"

struct completion {
    struct transfer transfer;
    struct register_set original;
    struct call_memory overwritten; /* the original contents of the thread's scratch bytes */
    bool polling;
    bool inside_call;
    bool raised_sigpipe;
    bool abandoned;
    int64_t result;
};

static bool is_interruption(int64_t result)
{
    return result == -EINTR || (result <= RESULT_RESTART && result >= RESULT_RESTART_THROUGH_CALL);
}

static bool is_stream_socket(const struct transfer *transfer)
{
    return transfer->descriptor.type == DESCRIPTOR_SOCKET && transfer->wanted > 0 &&
           transfer->kind->shape != SHAPE_MESSAGES;
}

static enum completion_progress release(struct completion *completion,
                                        const struct trace_event *event,
                                        enum completion_progress progress)
{
    const struct call_memory *overwritten = &completion->overwritten;
    process_write_memory(event->tid, overwritten->address, overwritten->bytes, overwritten->used);
    register_set_put_result(&completion->original, completion->result);
    trace_write_registers(event->tid, &completion->original);
    trace_release(event);
    return progress;
}

static bool issue(struct completion *completion, const struct raw_call *call,
                  const struct call_memory *memory)
{
    struct call_memory *overwritten = &completion->overwritten;
    pid_t tid = completion->transfer.tid;
    if (memory->used && !overwritten->used)
        overwritten->used =
            process_read_memory(tid, overwritten->address, overwritten->bytes, CALL_MEMORY_BYTES);
    if (memory->used && (overwritten->used < memory->used ||
                         !process_write_memory(tid, memory->address, memory->bytes, memory->used)))
        return false;
    return trace_repeat_call(tid, &completion->original, call);
}

/* A transfer that blocks before it has moved a byte takes the socket's error, which the original
 * call would have left for the next one. So the waiting is done in poll, which takes nothing. */
static enum completion_progress take_next_step(struct completion *completion,
                                               const struct trace_event *event)
{
    const struct transfer *transfer = &completion->transfer;
    struct socket_state state = {.ready = true};
    if ((transfer->descriptor.inode && !descriptor_is_unchanged(&transfer->descriptor)) ||
        (is_stream_socket(transfer) &&
         !descriptor_socket_state(&transfer->descriptor, transfer->kind->outgoing, &state)))
        return release(completion, event, COMPLETION_SHORT);
    bool timed_out =
        transfer->deadline_ns && !state.ready && monotonic_ns() >= transfer->deadline_ns;
    if (!completion->raised_sigpipe && (state.failed || timed_out))
        return release(completion, event, COMPLETION_DONE);

    completion->polling = !state.ready && transfer->blocking && !transfer->filtered;
    struct call_memory memory = {.address = completion->overwritten.address};
    struct raw_call call;
    if (completion->polling)
        call = remainder_wait(transfer, &memory);
    if ((!completion->polling && !remainder_transfer(transfer, &memory, &call)) ||
        !issue(completion, &call, &memory))
        return release(completion, event, COMPLETION_SHORT);
    trace_resume(event);
    return COMPLETION_RUNNING;
}

static bool is_next_signal(pid_t tid, int signal)
{
    g_autofree char *status = procfs_read(tid, "status", NULL);
    return status_has_signal(status, "SigPnd", signal) &&
           !status_has_signal(status, "SigBlk", signal);
}

/* Returns whether to go on. */
static bool take_error(struct completion *completion, int64_t result)
{
    if (!is_stream_socket(&completion->transfer))
        return false;
    /* The original call had sent something, so it would have raised no SIGPIPE. Going on brings the
     * signal to the tracer, which drops it. */
    if (result == -EPIPE)
        return completion->raised_sigpipe = is_next_signal(completion->transfer.tid, SIGPIPE);
    /* The repair has consumed the connection's error. Without it, the thread's next write would
     * raise SIGPIPE and its next read would see a clean end. So the thread gets the error now. */
    if (result == -ECONNRESET || result == -ETIMEDOUT || result == -EHOSTUNREACH ||
        result == -ENETUNREACH || result == -ECONNABORTED)
        completion->result = result;
    return false;
}

/* Returns whether to go on. */
static bool take_result(struct completion *completion, int64_t result)
{
    struct transfer *transfer = &completion->transfer;
    if (is_interruption(result))
        return true;
    if (completion->polling)
        return result > 0;
    if (transfer->kind->shape == SHAPE_CONNECT)
        completion->result = result == -EALREADY ? -EINPROGRESS : result;
    if (transfer->wanted == 0 || result == 0)
        return false;
    if (result < 0)
        return take_error(completion, result);
    if (transfer_starts_over(transfer))
        result -= (int64_t)transfer->done;
    if (result <= 0)
        return false;
    transfer->done += result;
    completion->result = (int64_t)transfer->done;
    return transfer->done < transfer->wanted;
}

static enum completion_progress leave_call(struct completion *completion,
                                           const struct trace_event *event)
{
    struct register_set set;
    if (!trace_read_registers(event->tid, &set))
        return COMPLETION_RUNNING; /* it was killed, and its exit is the next event */
    int64_t result = register_set_result(&set);
    bool took_error =
        call_is(&completion->transfer.call, "recvmmsg") && result < 0 && result != -EAGAIN;
    if (!take_result(completion, result))
        return release(completion, event, took_error ? COMPLETION_SHORT : COMPLETION_DONE);
    /* A recvmmsg that is interrupted after a message leaves an error for the next call to take. */
    bool must_go_on = completion->raised_sigpipe ||
                      (call_is(&completion->transfer.call, "recvmmsg") && result > 0);
    if (completion->abandoned && !must_go_on)
        return release(completion, event, COMPLETION_SHORT);
    return take_next_step(completion, event);
}

enum completion_progress completion_advance(struct completion *completion,
                                            const struct trace_event *event)
{
    if (event->type == EVENT_EXITING || event->type == EVENT_EXITED) {
        trace_release(event);
        return COMPLETION_DONE;
    }
    if (event->type == EVENT_CALL && !(completion->inside_call = !completion->inside_call))
        return leave_call(completion, event);
    if (completion->raised_sigpipe && event->signal == SIGPIPE)
        return release(completion, &(struct trace_event){EVENT_INTERRUPTED, .tid = event->tid},
                       COMPLETION_DONE);
    if (event_ends_calls(event))
        return release(completion, event, COMPLETION_DONE);
    if (completion->abandoned && event->type != EVENT_CALL)
        return release(completion, event, COMPLETION_SHORT);
    trace_resume(event);
    /* Every stop uses up a pending interrupt. */
    if (completion->abandoned)
        trace_interrupt(event->tid);
    return COMPLETION_RUNNING;
}

struct completion *completion_begin(const struct transfer *transfer, const struct register_set *set,
                                    const struct trace_event *event,
                                    enum completion_progress *progress)
{
    const struct architecture *architecture = set->architecture;
    uint64_t sp = register_set_value(set, architecture->sp);
    /* Go on AArch64 keeps a frame pointer just below the stack pointer. */
    uint64_t spared_bytes = MAX(architecture->red_zone_bytes, architecture->stack_alignment_bytes);
    struct completion *completion = g_new(struct completion, 1);
    *completion = (struct completion){
        .transfer = *transfer,
        .original = *set,
        .overwritten.address = (sp - spared_bytes - CALL_MEMORY_BYTES) &
                               -(uint64_t)architecture->stack_alignment_bytes,
        .result = register_set_result(set),
    };
    *progress = take_next_step(completion, event);
    return completion;
}

void completion_abandon(struct completion *completion)
{
    completion->abandoned = true;
    trace_interrupt(completion->transfer.tid);
}
