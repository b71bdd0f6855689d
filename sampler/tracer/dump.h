/* Takes the ticks of a single moment, and decides when there have been enough. */
#pragma once

#include "sampler/tracer/ticker.h"

struct dump {
    struct ticker *ticker;
    int64_t start_ns;
    unsigned looks;
    unsigned wanted_looks;
    GHashTable *sampled; /* by thread number: the last look before which it had a good sample */
};

void dump_init(struct dump *dump, struct ticker *ticker);

/* Gives a sample without a stack to each running thread that no stop has shown running. */
void dump_finish(struct dump *dump);

/* Takes a tick now, outside the schedule and the budget. Returns when the next may be taken. */
int64_t dump_look(struct dump *dump);

/* Call it once after each look, when the unwinder has asked for any better stacks. */
bool dump_is_done(struct dump *dump);
