/* Releases stopped threads, undoing what the stop has done to the system call that each was in. */
#pragma once

#include "sampler/tracer/roster.h"
#include "sampler/tracer/trace.h"

struct repairer {
    bool enabled; /* else it only counts, and writes no register */
    struct outbox *outbox;
    GPtrArray *completing; /* threads that are still traced, finishing a transfer */
    struct record_cost cost;
    uint64_t abandoned;
};

/* What was done about one call, to be noted once the thread is free. */
enum repair {
    REPAIR_NOT_NEEDED,
    REPAIR_REISSUED,
    REPAIR_COMPLETING,
    REPAIR_IMPOSSIBLE,
};

void repairer_init(struct repairer *repairer, bool enabled, struct outbox *outbox);

/* Lets the thread go on from the stop at event, in which it has these registers and this call. */
enum repair repairer_release(struct repairer *repairer, struct thread *thread,
                             const struct trace_event *event, struct register_set *set,
                             const struct system_call *call);

/* Counts and logs it. This adds a message, so no other may be half built. */
void repairer_note(struct repairer *repairer, const struct thread *thread,
                   const struct system_call *call, enum repair repair);

/* Deals with an event of a thread that has a completion. */
void repairer_continue(struct repairer *repairer, struct thread *thread,
                       const struct trace_event *event);

/* Forgets threads that have ended. Call it before a sweep. */
void repairer_prune(struct repairer *repairer);

/* Whether a thread that is finishing a transfer has run, or wants to, since it was last looked at.
 */
bool repairer_has_moved(struct repairer *repairer);

/* Makes every transfer that is still going on hand back its count. */
void repairer_abandon(struct repairer *repairer);
