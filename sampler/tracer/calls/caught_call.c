#include "sampler/tracer/calls/caught_call.h"

#include <unistd.h>

#include "sampler/target/procfs/process.h"

/* Whether the thread ignores the signal. Untraced, it would not have woken for it. */
static bool is_ignored(pid_t tid, int signal)
{
    g_autofree char *status = procfs_read(tid, "status", NULL);
    bool ignored_by_default =
        signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
    return status_has_signal(status, "SigIgn", signal) ||
           (ignored_by_default && !status_has_signal(status, "SigCgt", signal));
}

bool event_ends_calls(const struct trace_event *event)
{
    return event->type == EVENT_JOB_STOP ||
           (event->type == EVENT_SIGNAL && !is_ignored(event->tid, event->signal));
}

/* The thread itself is about to wait for the page of its pc, but not for the one before. */
static enum call_place find_place(pid_t tid, const struct register_set *set, uint64_t number)
{
    const struct architecture *architecture = set->architecture;
    uint64_t pc = register_set_value(set, architecture->pc);
    uint8_t code[3 * sizeof architecture->call_instruction];
    size_t before = sizeof code - sizeof architecture->call_instruction;
    size_t length = (pc % getpagesize() < before ? process_read_resident : process_read_memory)(
        tid, pc - before, code, sizeof code);
    return architecture->call_place((struct memory_range){pc - before, code, length}, pc, number);
}

static void infer(struct caught_call *caught, const struct trace_event *event)
{
    struct register_set *set = &caught->set;
    uint64_t number = register_set_value(set, set->architecture->number_register);
    enum call_place place =
        number < CALL_NUMBER_LIMIT ? find_place(event->tid, set, number) : PLACE_ELSEWHERE;
    if (place == PLACE_ELSEWHERE)
        return;
    caught->raw.number = (int64_t)number;
    caught->is_inferred = true;
    caught->is_rewound = place == PLACE_AT_CALL;
    if (caught->is_rewound)
        return;
    caught->raw.arguments[0] = UINT64_MAX;
    caught->lacks_first_argument =
        (event->type == EVENT_SIGNAL && event_ends_calls(event)) ||
        !trace_read_first_argument(event->tid, &caught->raw.arguments[0]);
}

struct caught_call caught_call_find(const struct trace_event *event, const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    struct caught_call caught = {.raw = register_set_call(set), .set = *set};
    if (architecture->call_place)
        infer(&caught, event);
    caught.call = call_identify(architecture, event->tid, caught.raw.number, caught.raw.arguments);
    if (caught.is_rewound)
        register_set_finish_call(&caught.set, call_may_resume_through_call(&caught.call)
                                                  ? RESULT_RESTART_THROUGH_CALL
                                                  : RESULT_RESTART);
    return caught;
}

struct register_set caught_call_actual_registers(const struct caught_call *caught)
{
    struct register_set set = caught->set;
    if (caught->is_rewound)
        register_set_repeat_call(&set, caught->raw.number, caught->raw.arguments);
    return set;
}
