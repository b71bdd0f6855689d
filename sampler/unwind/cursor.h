/* The frame that the cached unwinder has reached. */
#pragma once

#include "sampler/unwind/frame_pointer.h"

struct cursor {
    const struct snapshot *snapshot;
    const struct architecture *architecture;
    const struct code *code;
    struct registers registers;
    bool interrupted;     /* its pc is the next instruction to run, and not a return address */
    bool was_jumped_from; /* its pc is a return address, though it follows no call */
    uint64_t chained_sp;  /* the stack pointer as a frame pointer in generated code last gave it */
    unsigned stack_switches;
    bool may_guess;      /* a frame pointer */
    uint64_t guessed_fp; /* the first, or 0 */
    uint64_t scratch; /* registers that no callee need keep, known where it was last interrupted */
};

enum {
    /* Only a signal frame or a switch of stacks may lead down, so this bounds a cycle. */
    MAX_STACK_SWITCHES = 128
};

/* A step that reaches the caller gives no reason to end. */
#define STEPPED STACK_WHOLE

static inline bool cursor_knows(const struct cursor *cursor, unsigned number)
{
    return cursor->registers.known & REGISTER_BIT(number);
}

/* False if the frame pointer was known already, or still is not. */
static inline bool cursor_infer_frame_pointer(struct cursor *cursor, uint64_t address)
{
    const struct architecture *architecture = cursor->architecture;
    if (cursor_knows(cursor, architecture->fp))
        return false;
    uint64_t sp = cursor->registers.value[architecture->sp];
    struct inferred_fp fp = frame_pointer_infer(cursor->snapshot, cursor->code, address, sp);
    if (!fp.value || (fp.is_guess && !cursor->may_guess))
        return false;
    if (fp.is_guess && !cursor->guessed_fp)
        cursor->guessed_fp = fp.value;
    registers_set(&cursor->registers, architecture->fp, fp.value);
    return true;
}
