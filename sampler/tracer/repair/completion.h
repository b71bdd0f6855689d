/* Has a thread finish a transfer that a stop cut short, and gives it the sum as the call's result.
 *
 * The thread stays traced meanwhile, and is sent back to its system-call instruction with other
 * arguments. It runs none of its own code until its registers are restored: a signal that it would
 * have acted on ends the transfer first, just as it would have ended the call. */
#pragma once

#include "sampler/tracer/calls/caught_call.h"
#include "sampler/tracer/repair/transfer.h"

struct completion;

enum completion_progress {
    COMPLETION_RUNNING,
    COMPLETION_DONE,  /* the thread is released with the result that it would have had */
    COMPLETION_SHORT, /* it is released with a true count, but the call would have gone on */
};

/* Takes over the thread, which is stopped at event with the registers in set. Free it with g_free
 * once it is no longer running. */
struct completion *completion_begin(const struct transfer *transfer, const struct register_set *set,
                                    const struct trace_event *event,
                                    enum completion_progress *progress);

/* Deals with the thread's next event. */
enum completion_progress completion_advance(struct completion *completion,
                                            const struct trace_event *event);

/* Makes it end at its next events, with whatever has been transferred. */
void completion_abandon(struct completion *completion);
