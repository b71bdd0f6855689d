#include "sampler/tracer/repair/repair.h"

#include <string.h>

#include "sampler/target/memory.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/repair/replay.h"

struct ongoing_repair {
    struct transfer transfer;
    struct replay replay;
    struct completion *completion; /* NULL during the replay */
    bool is_abandoned;
};

/* A 64-bit thread can make a 32-bit call, whose number means something else. And a 32-bit thread at
 * the start of a signal handler still has the number of the call that it left. */
static bool used_other_convention(pid_t tid, const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    uint64_t pc = register_set_value(set, architecture->pc);
    size_t bytes = architecture->call_instruction_bytes;
    uint8_t instruction[sizeof architecture->call_instruction];
    return !memory_read_exactly(live_memory(tid), pc - bytes, instruction, bytes) ||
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
    enum transfer_verdict verdict = transfer_judge(transfer, result);
    if (verdict != VERDICT_NATURAL)
        return verdict == VERDICT_CUT ? REPAIR_COMPLETING : REPAIR_IMPOSSIBLE;
    if (call_can_be_reissued(call, result))
        return REPAIR_REISSUED;
    if (result == -EINTR)
        return REPAIR_IMPOSSIBLE;
    bool endangered = result == RESULT_RESTART_THROUGH_CALL && !call_is(call, "restart_syscall") &&
                      procfs_has_seccomp(transfer->tid);
    return endangered ? REPAIR_REISSUED : REPAIR_NOT_NEEDED;
}

enum repair repair_choose(struct transfer *transfer, const struct trace_event *event,
                          const struct caught_call *caught, const struct call_history *history,
                          bool enabled)
{
    const struct system_call *call = &transfer->call;
    const struct register_set *set = &caught->set;
    enum repair repair =
        call->number < 0 ? REPAIR_NOT_NEEDED : diagnose(call, register_set_result(set), transfer);
    if (repair == REPAIR_NOT_NEEDED || event_ends_calls(event) ||
        is_about_to_restart(event->tid, set, call))
        return REPAIR_NOT_NEEDED;
    enum evidence evidence = evidence_weigh(event->tid, caught, history);
    if (evidence == EVIDENCE_OF_HANDLER)
        return REPAIR_NOT_NEEDED;
    return enabled && evidence == EVIDENCE_SURE && !used_other_convention(event->tid, set)
               ? repair
               : REPAIR_IMPOSSIBLE;
}

/* Returns false if that takes a replay. */
static bool reissue(pid_t tid, const struct caught_call *caught)
{
    if (caught->is_inferred) {
        if (caught->is_rewound || catches_signals(tid))
            return false;
        trace_repeat_call(tid, &caught->set, &caught->raw);
        return true;
    }
    /* The kernel issues the call again, unless a handler runs: then it fails as it would have. */
    struct register_set set = caught->set;
    register_set_put_result(&set, RESULT_RESTART_UNLESS_HANDLED);
    trace_write_registers(tid, &set);
    return true;
}

static enum completion_progress carry_out(struct ongoing_repair *ongoing, enum repair repair,
                                          const struct trace_event *event,
                                          const struct caught_call *caught)
{
    enum completion_progress progress = COMPLETION_RUNNING;
    if (repair == REPAIR_COMPLETING) {
        ongoing->completion = completion_begin(&ongoing->transfer, &caught->set, event, &progress);
    } else if (repair == REPAIR_REISSUED && !reissue(event->tid, caught)) {
        ongoing->replay = replay_begin(caught, event);
    } else {
        trace_release(event);
        progress = repair == REPAIR_IMPOSSIBLE ? COMPLETION_SHORT : COMPLETION_DONE;
    }
    return progress;
}

struct ongoing_repair *repair_begin(enum repair repair, const struct transfer *transfer,
                                    const struct trace_event *event,
                                    const struct caught_call *caught,
                                    enum completion_progress *progress)
{
    struct ongoing_repair ongoing = {.transfer = *transfer};
    *progress = carry_out(&ongoing, repair, event, caught);
    if (*progress == COMPLETION_RUNNING)
        return g_memdup2(&ongoing, sizeof ongoing);
    g_free(ongoing.completion);
    return NULL;
}

enum completion_progress repair_advance(struct ongoing_repair *ongoing,
                                        const struct trace_event *event)
{
    if (ongoing->completion)
        return completion_advance(ongoing->completion, event);
    enum replay_progress replayed = replay_advance(&ongoing->replay, event);
    if (replayed != REPLAY_AT_EXIT)
        return replayed == REPLAY_RUNNING ? COMPLETION_RUNNING : COMPLETION_DONE;
    /* This time the call may have transferred a part. */
    const struct caught_call *caught = &ongoing->replay.caught;
    enum repair repair = repair_choose(&ongoing->transfer, event, caught, NULL, true);
    bool gives_up = repair == REPAIR_COMPLETING && ongoing->is_abandoned;
    return carry_out(ongoing, gives_up ? REPAIR_IMPOSSIBLE : repair, event, caught);
}

void repair_abandon(struct ongoing_repair *ongoing)
{
    if (ongoing->completion && !ongoing->is_abandoned)
        completion_abandon(ongoing->completion);
    ongoing->is_abandoned = true;
}

void repair_destroy(struct ongoing_repair *ongoing)
{
    if (ongoing)
        g_free(ongoing->completion);
    g_free(ongoing);
}
