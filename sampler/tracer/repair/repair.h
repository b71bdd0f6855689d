/* Undoes what a stop has done to the system call that its thread was in. */
#pragma once

#include "sampler/tracer/repair/transfer.h"
#include "sampler/tracer/trace.h"

enum repair {
    REPAIR_NOT_NEEDED,
    REPAIR_REISSUED,
    REPAIR_COMPLETING, /* the transfer needs a completion; after any other, release the thread */
    REPAIR_IMPOSSIBLE,
};

/* Repairs the call of a thread that is stopped at event, with these registers. Unless enabled, it
 * only tells what would be needed, and writes no register. */
enum repair repair_prepare(struct transfer *transfer, const struct trace_event *event,
                           struct register_set *set, bool enabled);
