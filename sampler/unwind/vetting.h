/* Makes a call stack of what libunwind returned. libunwind gives no reason for ending, and guesses
 * where it has no table, so the frames are kept only as far as the tables that it had cover them.
 */
#pragma once

#include "sampler/unwind/unwind.h"

/* pcs are the frames' program counters, innermost first. */
void vet_frames(const uint64_t *pcs, unsigned count, const struct code *code,
                struct call_stack *stack);
