/* The ticks of `stopframe dump`. It passes over the threads until each has been seen twice and has
 * given its best stack. */
#pragma once

#include "sampler/tracer/ticker.h"

struct dump {
    struct ticker *ticker;
    int64_t start_ns;
    unsigned passes;
    unsigned wanted_passes;
    GHashTable *sampled; /* by thread number: the last pass before which it had a current sample */
};

void dump_init(struct dump *dump, struct ticker *ticker);

/* Gives a sample without a stack to each running thread that no stop has shown running. */
void dump_finish(struct dump *dump);

/* Takes a tick now, outside the schedule and the budget. Returns when the next may be taken. */
int64_t dump_pass(struct dump *dump);

/* Call it once after each pass, when the unwinder's feedback has arrived. */
bool dump_is_done(struct dump *dump);
