/* Undoes what a stop has done to the system call that its thread was in. */
#pragma once

#include "sampler/tracer/repair/completion.h"
#include "sampler/tracer/repair/evidence.h"

enum repair {
    REPAIR_NOT_NEEDED,
    REPAIR_REISSUED,
    REPAIR_COMPLETING, /* the transfer needs a completion */
    REPAIR_IMPOSSIBLE,
};

/* Decides on the repair for a thread that is stopped at event. Unless enabled, any that would be
 * needed is impossible. */
enum repair repair_choose(struct transfer *transfer, const struct trace_event *event,
                          const struct caught_call *caught, const struct call_history *history,
                          bool enabled);

/* A repair for which the thread stays traced. */
struct ongoing_repair;

/* Makes the repair, and ends the event. Returns NULL if the thread has been released. */
struct ongoing_repair *repair_begin(enum repair repair, const struct transfer *transfer,
                                    const struct trace_event *event,
                                    const struct caught_call *caught,
                                    enum completion_progress *progress);

/* Deals with the thread's next event. */
enum completion_progress repair_advance(struct ongoing_repair *ongoing,
                                        const struct trace_event *event);

/* Makes it end at its next events, with whatever has been transferred. */
void repair_abandon(struct ongoing_repair *ongoing);

/* It accepts NULL. */
void repair_destroy(struct ongoing_repair *ongoing);
