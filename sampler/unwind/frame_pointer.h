/* Works out a sleeping thread's frame pointer, which procfs does not give. */
#pragma once

#include "sampler/unwind/code.h"

struct inferred_fp {
    uint64_t value; /* 0 if in doubt */
    bool is_guess;  /* the frame's size is unknown, so it rests on a return address alone */
};

/* Of the frame that is at address with stack pointer sp. */
struct inferred_fp frame_pointer_infer(const struct snapshot *snapshot, const struct code *code,
                                       uint64_t address, uint64_t sp);

/* A guess may be what an earlier call left, while this one came through a pointer. Then the walk
 * from there, which found these addresses and ended at end_sp, has passed over the true one. */
bool frame_pointer_has_rival(const struct snapshot *snapshot, const struct code *code,
                             uint64_t guess, uint64_t end_sp, const uint64_t *addresses,
                             unsigned depth);
