/* Stops threads together, and samples and releases each as soon as it has stopped. */
#pragma once

#include "sampler/tracer/repair/repair.h"

struct stopper {
    const struct tracer_config *config;
    struct roster *roster;
    GPtrArray *pending; /* threads that are seized and have not stopped yet */
    struct repairer repairer;
    int64_t longest_pause_ns; /* since the caller last reset it */
};

void stopper_init(struct stopper *stopper, const struct tracer_config *config,
                  struct roster *roster);

/* Shortens the next stop of threads that were stopped before. One on the tracer's own core would
 * only be kept off it for longer, and is left out. */
void stopper_rehearse(struct stopper *stopper, const GPtrArray *threads);

/* Returns when all are released, or after a short wait. One that is slow to stop, as in vfork or
 * waiting for a core, stays pending and holds up no other. woke_ns is when the tick began. */
void stopper_stop(struct stopper *stopper, const GPtrArray *threads, int64_t woke_ns);

/* Deals with every event there is, without waiting. Call it on SIGCHLD. */
void stopper_handle_events(struct stopper *stopper);

/* Forgets pending threads that have ended or are no longer traced. Call it before a sweep. */
void stopper_prune(struct stopper *stopper);

/* Waits briefly for the pending threads and for transfers being finished, and then has those that
 * are still blocked hand back their count. */
void stopper_finish(struct stopper *stopper);

/* Whether any thread is still traced. The tracer must not exit before it has released that one,
 * or its call would go unrepaired. */
bool stopper_is_busy(const struct stopper *stopper);
