/* Infers the frame pointer of a sleeping thread, which procfs does not give. */
#pragma once

#include "sampler/unwind/code.h"

struct inferred_fp {
    uint64_t value; /* 0 if it cannot be inferred */
    bool is_guess;  /* the frame's size is unknown, and a return address is the only evidence */
};

/* For the frame whose code is at address, and whose stack pointer is sp. */
struct inferred_fp frame_pointer_infer(const struct snapshot *snapshot, const struct code *code,
                                       uint64_t address, uint64_t sp);

/* A guess may rest on a stale return address from an earlier direct call, while the current call
 * was indirect. Then the walk from the guess has skipped the true return address. This searches for
 * such an address, given those that the walk found and the stack pointer at which it ended. */
bool frame_pointer_is_ambiguous(const struct snapshot *snapshot, const struct code *code,
                                uint64_t guess, uint64_t end_sp, const uint64_t *addresses,
                                unsigned depth);
