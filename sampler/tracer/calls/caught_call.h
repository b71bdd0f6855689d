/* The system call in which a stop has caught a thread, as it stands at the call's end.
 *
 * On x86 the registers say that. On AArch64 the kernel has forgotten the call by the time of the
 * stop, and has already sent the thread back if the call is to be restarted. There the call is
 * inferred from the instructions around the pc. */
#pragma once

#include "sampler/tracer/calls/calls.h"
#include "sampler/tracer/trace.h"

struct caught_call {
    struct system_call call;
    struct raw_call raw;
    struct register_set set; /* with the pc after the call's instruction, and with its result */
    bool is_inferred;        /* it may be a mistake: see repair/evidence.h */
    bool is_rewound;         /* the thread is really at that instruction, to make the call again */
    bool lacks_first_argument;
};

/* For a thread that is stopped at event, with these registers. It changes none of them. */
struct caught_call caught_call_find(const struct trace_event *event,
                                    const struct register_set *set);

/* The registers that the thread really has. */
struct register_set caught_call_actual_registers(const struct caught_call *caught);

/* Whether the event is a signal or a job-control stop that would have ended a call anyway. */
bool event_ends_calls(const struct trace_event *event);
