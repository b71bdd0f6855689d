#include "sampler/tracer/repair/repair.h"

#include <string.h>

#include "sampler/clock.h"
#include "sampler/procfs/process.h"
#include "sampler/tracer/repair/completion.h"

void repairer_init(struct repairer *repairer, bool enabled, struct outbox *outbox)
{
    *repairer = (struct repairer){enabled, outbox, .completing = g_ptr_array_new()};
}

/* A 64-bit thread can make a 32-bit call, whose number means something else. And a 32-bit thread at
 * the start of a signal handler still has the number of the call that it left. */
static bool used_other_convention(pid_t tid, const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    uint64_t pc = register_set_get(set, architecture->register_slots[architecture->pc]);
    size_t bytes = architecture->call_instruction_bytes;
    uint8_t instruction[sizeof architecture->call_instruction];
    return process_read_memory(tid, pc - bytes, instruction, bytes) != bytes ||
           memcmp(instruction, architecture->call_instruction, bytes) != 0;
}

/* To issue a call again, the kernel moves the thread back to the instruction and puts the call's
 * number where the result was. A second stop can come before the thread has got any further. */
static bool is_about_to_restart(pid_t tid, const struct register_set *set,
                                const struct system_call *call)
{
    return register_set_result(set) == call->number && used_other_convention(tid, set);
}

static enum repair diagnose(const struct system_call *call, int64_t result,
                            struct transfer *transfer)
{
    enum verdict verdict = transfer_judge(transfer, result);
    if (verdict != VERDICT_NATURAL)
        return verdict == VERDICT_CUT ? REPAIR_COMPLETING : REPAIR_IMPOSSIBLE;
    if (result == -EINTR && call->kind->traits & CALL_REISSUABLE)
        return REPAIR_REISSUED;
    if (result == -EINTR)
        return REPAIR_IMPOSSIBLE;
    bool endangered = result == RESULT_RESTART_THROUGH_CALL && !call_is(call, "restart_syscall") &&
                      procfs_has_seccomp(transfer->tid);
    return endangered ? REPAIR_REISSUED : REPAIR_NOT_NEEDED;
}

static void settle(struct repairer *repairer, struct thread *thread,
                   enum completion_progress progress)
{
    if (progress == COMPLETION_RUNNING)
        return;
    repairer->cost.repaired_calls += progress == COMPLETION_DONE;
    repairer->cost.unrepaired_calls += progress == COMPLETION_SHORT;
    g_ptr_array_remove_fast(repairer->completing, thread);
    g_clear_pointer(&thread->completion, g_free);
}

enum repair repairer_release(struct repairer *repairer, struct thread *thread,
                             const struct trace_event *event, struct register_set *set,
                             const struct system_call *call)
{
    struct transfer transfer = {set->architecture, thread->process->pid, event->tid, *call,
                                .slept_ns = thread_time_asleep_in(thread, call)};
    enum repair repair =
        call->number < 0 ? REPAIR_NOT_NEEDED : diagnose(call, register_set_result(set), &transfer);
    if (repair != REPAIR_NOT_NEEDED &&
        (event_ends_calls(event) || is_about_to_restart(event->tid, set, call)))
        repair = REPAIR_NOT_NEEDED;
    if (repair != REPAIR_NOT_NEEDED &&
        (!repairer->enabled || used_other_convention(event->tid, set)))
        repair = REPAIR_IMPOSSIBLE;
    if (repair == REPAIR_REISSUED) {
        /* The kernel issues the call again, unless a handler runs: then it fails as it would have.
         */
        register_set_put_result(set, RESULT_RESTART_UNLESS_HANDLED);
        trace_write_registers(event->tid, set);
    }
    thread->released_ns = monotonic_ns();
    if (repair != REPAIR_COMPLETING) {
        trace_release(event);
        return repair;
    }
    enum completion_progress progress;
    thread->completion = completion_begin(&transfer, set, event, &progress);
    thread->transfer_seen_ns = monotonic_ns();
    g_ptr_array_add(repairer->completing, thread);
    settle(repairer, thread, progress);
    return repair;
}

void repairer_note(struct repairer *repairer, const struct thread *thread,
                   const struct system_call *call, enum repair repair)
{
    static const char *const outcomes[] = {
        [REPAIR_REISSUED] = "it is issued again",
        [REPAIR_COMPLETING] = "the rest is issued",
        [REPAIR_IMPOSSIBLE] = "it is left as it is",
    };
    repairer->cost.repaired_calls += repair == REPAIR_REISSUED;
    repairer->cost.unrepaired_calls += repair == REPAIR_IMPOSSIBLE;
    if (repair != REPAIR_NOT_NEEDED)
        outbox_log(repairer->outbox, "thread %d: the stop disturbed %s; %s", thread->task.tid,
                   call->name ?: "a system call", outcomes[repair]);
}

void repairer_continue(struct repairer *repairer, struct thread *thread,
                       const struct trace_event *event)
{
    enum completion_progress progress = completion_advance(thread->completion, event);
    settle(repairer, thread, progress);
    if (progress != COMPLETION_RUNNING)
        outbox_log(repairer->outbox, "thread %d: released, with its transfer %s", event->tid,
                   progress == COMPLETION_DONE ? "finished" : "left short");
}

void repairer_prune(struct repairer *repairer)
{
    for (unsigned index = repairer->completing->len; index-- > 0;) {
        struct thread *thread = repairer->completing->pdata[index];
        if (thread->ended)
            settle(repairer, thread, COMPLETION_DONE);
    }
}

bool repairer_has_moved(struct repairer *repairer)
{
    bool moved = false;
    for (unsigned index = 0; index < repairer->completing->len; index++) {
        struct thread *thread = repairer->completing->pdata[index];
        uint64_t cpu_ns = thread->clock.cpu_ns;
        struct task_stat stat;
        moved |= task_read_clock(&thread->task, &thread->clock) &&
                 task_read_stat(&thread->task, &stat) &&
                 (thread->clock.cpu_ns != cpu_ns || stat.state == 'R');
    }
    return moved;
}

void repairer_abandon(struct repairer *repairer)
{
    repairer->abandoned += repairer->completing->len;
    for (unsigned index = 0; index < repairer->completing->len; index++)
        completion_abandon(((struct thread *)repairer->completing->pdata[index])->completion);
}
