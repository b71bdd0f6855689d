#include "sampler/tracer/repair/repair.h"

#include <string.h>

#include "sampler/target/memory.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/repair/completion.h"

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

enum repair repair_prepare(struct transfer *transfer, const struct trace_event *event,
                           struct register_set *set, bool enabled)
{
    const struct system_call *call = &transfer->call;
    enum repair repair =
        call->number < 0 ? REPAIR_NOT_NEEDED : diagnose(call, register_set_result(set), transfer);
    if (repair == REPAIR_NOT_NEEDED || event_ends_calls(event) ||
        is_about_to_restart(event->tid, set, call))
        return REPAIR_NOT_NEEDED;
    if (!enabled || used_other_convention(event->tid, set))
        return REPAIR_IMPOSSIBLE;
    if (repair == REPAIR_REISSUED) {
        /* The kernel issues the call again, unless a handler runs: then it fails as it would have.
         */
        register_set_put_result(set, RESULT_RESTART_UNLESS_HANDLED);
        trace_write_registers(event->tid, set);
    }
    return repair;
}
