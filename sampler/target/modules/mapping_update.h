/* Keeps an address space up to date. Nothing announces a dlopen or a dlclose, so each stack that
 * was unwound with the mappings is checked for signs that they have changed. */
#pragma once

#include "sampler/target/modules/address_space.h"
#include "sampler/target/modules/observed_modules.h"

struct unwound_stack {
    const uint64_t *addresses; /* innermost first */
    unsigned depth;
    bool left_known_code; /* it ended at an address outside every mapping */
    bool lacked_rule;     /* it ended in code that the unwinder could not step out of */
};

/* Returns true if it has changed the mappings, so that the stack must be unwound again. The maps
 * are read at most once for a stack. Otherwise it sets *confirmed_depth to the number of frames
 * before the first whose module the sample did not observe, and updates the perf map if those
 * frames have generated code. */
bool mappings_update(struct address_space *space, const struct observed_modules *observed,
                     const struct unwound_stack *stack, unsigned *confirmed_depth);
