/* Works out a sleeping thread's frame pointer, which procfs does not give. */
#pragma once

#include "sampler/unwind/code.h"

/* The frame pointer of the frame that is at address with stack pointer sp, or 0 if in doubt. */
uint64_t frame_pointer_infer(const struct snapshot *snapshot, const struct code *code,
                             uint64_t address, uint64_t sp);
