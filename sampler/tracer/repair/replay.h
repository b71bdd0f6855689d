/* Has a thread make an inferred call again, and interrupts that at once. The thread then stops at
 * the call's exit, before the kernel decides on a restart, where the usual repairs work.
 *
 * It is not enough to send the thread back and release it. A signal that came during the stop would
 * be handled first, and the call would then sleep through it. Nor can the thread be released at the
 * call's entry, since a detach there interrupts the call. The arguments are always the program's
 * own, so the tracer's death at any step leaves at worst an interrupted call. */
#pragma once

#include "sampler/tracer/calls/caught_call.h"

struct replay {
    struct caught_call caught;
    bool inside_call;
};

enum replay_progress {
    REPLAY_RUNNING,
    REPLAY_RELEASED, /* a signal has ended the call, as it would have without the stop */
    REPLAY_AT_EXIT,  /* the thread is still stopped, and `caught` has the new result */
};

/* Takes over the thread, which is stopped at event. */
struct replay replay_begin(const struct caught_call *caught, const struct trace_event *event);

enum replay_progress replay_advance(struct replay *replay, const struct trace_event *event);
