#include "sampler/tracer/repair/replay.h"

struct replay replay_begin(const struct caught_call *caught, const struct trace_event *event)
{
    trace_repeat_call(event->tid, &caught->set, &caught->raw);
    trace_resume(event);
    return (struct replay){*caught, false};
}

/* The kernel may have turned the call into restart_syscall. A seccomp filter has not seen it yet.
 */
static void enter_call(struct replay *replay, const struct trace_event *event)
{
    const struct caught_call *caught = &replay->caught;
    if (caught->is_rewound)
        trace_replace_call(event->tid, caught->raw.number);
    trace_interrupt(event->tid);
    replay->inside_call = true;
}

/* Only the result is taken. At this stop the kernel shows a flag in place of one register. */
static enum replay_progress leave_call(struct caught_call *caught, pid_t tid)
{
    struct register_set set;
    if (!trace_read_registers(tid, &set))
        return REPLAY_RUNNING; /* it was killed, and its exit is the next event */
    register_set_put_result(&caught->set, register_set_result(&set));
    caught->is_inferred = caught->is_rewound = false;
    return REPLAY_AT_EXIT;
}

enum replay_progress replay_advance(struct replay *replay, const struct trace_event *event)
{
    if (event->type == EVENT_CALL && replay->inside_call)
        return leave_call(&replay->caught, event->tid);
    if (event->type == EVENT_CALL) {
        enter_call(replay, event);
    } else if (event->type == EVENT_EXITING || event->type == EVENT_EXITED) {
        trace_release(event);
        return REPLAY_RELEASED;
    } else if (event_ends_calls(event)) {
        struct register_set set = caught_call_actual_registers(&replay->caught);
        trace_write_registers(event->tid, &set);
        trace_release(event);
        return REPLAY_RELEASED;
    }
    trace_resume(event);
    return REPLAY_RUNNING;
}
