#include "sampler/tracer/repair.h"

#include "sampler/procfs/process.h"

/* Results that the kernel acts on before a thread returns to user space. */
enum {
    RESTART_UNLESS_HANDLED =
        -514,                    /* ERESTARTNOHAND: EINTR if a handler runs, else issue it again */
    RESTART_THROUGH_CALL = -516, /* ERESTART_RESTARTBLOCK: go on in restart_syscall */
};

struct system_call register_set_call(const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    uint64_t arguments[CALL_ARGUMENT_COUNT];
    for (unsigned index = 0; index < CALL_ARGUMENT_COUNT; index++)
        arguments[index] = register_set_get(
            set, architecture->register_slots[architecture->argument_registers[index]]);
    return call_identify(architecture, register_set_get_signed(set, architecture->call_number_slot),
                         arguments);
}

/* A stop by job control makes these calls fail too, and that must stay so. */
static bool is_job_control(const struct trace_event *event)
{
    return event->type == EVENT_JOB_STOP || event->signal == SIGSTOP || event->signal == SIGTSTP ||
           event->signal == SIGTTIN || event->signal == SIGTTOU;
}

void repair_call(const struct trace_event *event, struct register_set *set,
                 const struct system_call *call, struct record_cost *cost)
{
    int slot = set->architecture->register_slots[set->architecture->result_register];
    int64_t result = register_set_get_signed(set, slot);
    if (call->number < 0 || is_job_control(event))
        return;
    bool failed = result == -EINTR && (call->kind->traits & CALL_REISSUABLE);
    bool endangered = result == RESTART_THROUGH_CALL && !call_is(call, "restart_syscall") &&
                      procfs_status_number(event->tid, "Seccomp") > 0;
    if (!failed && !endangered)
        return;
    register_set_put(set, slot, RESTART_UNLESS_HANDLED);
    cost->repaired_calls += trace_write_registers(event->tid, set);
}
