/* Takes the ticks of a single moment, and decides when there have been enough. */
#pragma once

#include "sampler/tracer/ticker.h"

struct looker {
    struct ticker *ticker;
    int64_t start_ns;
    unsigned looks;
    unsigned wanted_looks;
    GHashTable *sampled; /* by thread number: the last look before which it had a good sample */
};

void looker_init(struct looker *looker, struct ticker *ticker);

/* Gives a sample without a stack to each running thread that no stop has shown running. */
void looker_finish(struct looker *looker);

/* Takes a tick now, outside the schedule and the budget. Returns when the next may be taken. */
int64_t looker_look(struct looker *looker);

/* Call it once after each look, when the unwinder has asked for any better stacks. */
bool looker_is_done(struct looker *looker);
