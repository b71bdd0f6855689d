/* Stops threads together, and samples and releases each as soon as it has stopped. */
#pragma once

#include "sampler/tracer/roster.h"

struct stopper {
    const struct tracer_config *config;
    struct roster *roster;
    GPtrArray *pending; /* threads that are seized and have not stopped yet */
    struct record_cost cost;
};

void stopper_init(struct stopper *stopper, const struct tracer_config *config,
                  struct roster *roster);

/* Returns when all are released, or after a short wait. One that is slow to stop, as in vfork or
 * waiting for a core, stays pending and holds up no other. */
void stopper_stop(struct stopper *stopper, const GPtrArray *threads);

/* Deals with every event there is, without waiting. Call it on SIGCHLD. */
void stopper_handle_events(struct stopper *stopper);

/* Forgets pending threads that have ended or are no longer traced. Call it before a sweep. */
void stopper_prune(struct stopper *stopper);

/* Waits a while for the pending threads. The kernel releases what is left when the tracer exits. */
void stopper_finish(struct stopper *stopper);
