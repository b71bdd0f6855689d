/* Makes a call stack of the frames that libunwind has found. libunwind does not say why a stack
 * ends, and guesses where it has no table. So frames are kept only as far as tables cover them. */
#pragma once

#include "sampler/unwind/unwind.h"

/* pcs are the frames' program counters, innermost first. */
void libunwind_frames_to_stack(const struct architecture *architecture, const uint64_t *pcs,
                               unsigned count, const struct code *code, struct call_stack *stack);
