/* The state of the unwinder at one frame. A step moves the cursor to the caller's frame. */
#pragma once

#include "sampler/unwind/frame_pointer.h"

struct cursor {
    const struct snapshot *snapshot;
    const struct architecture *architecture;
    const struct code *code;
    struct registers registers;
    bool interrupted;    /* the pc is the next instruction to run, and not a return address */
    uint64_t chained_sp; /* the last stack pointer derived from generated code's frame pointer */
    uint64_t chained_pc; /* of that code */
    bool chained_in_call;
    unsigned stack_switches;
    /* The pc is a return address, although it follows no call. Next to `interrupted`, the compiler
     * would load both at once, which stalls after the store to that one in every step. */
    bool was_jumped_from;
    bool may_guess_fp;
    uint64_t guessed_fp; /* the first frame pointer that was guessed, or 0 */
    uint64_t scratch;    /* the caller-saved registers known at the last interrupted frame */
    /* A step that fails sets this to what it could not read, if that may be on another stack. All
     * copies of a cursor share it. */
    uint64_t *missed;
    bool is_tentative; /* the last step holds only if the walk goes on to an outermost frame */
};

enum {
    /* Only a signal frame or a switch of stacks may lower the stack pointer, so this limit ends any
     * cycle of frames. */
    MAX_STACK_SWITCHES = 128
};

/* A step returns why the stack ends, or this if it has reached the caller. */
#define STEPPED STACK_WHOLE

static inline bool cursor_knows(const struct cursor *cursor, unsigned number)
{
    return cursor->registers.known & REGISTER_BIT(number);
}

static inline uint64_t cursor_pc(const struct cursor *cursor)
{
    return cursor->registers.value[cursor->architecture->pc];
}

static inline uint64_t cursor_sp(const struct cursor *cursor)
{
    return cursor->registers.value[cursor->architecture->sp];
}

static inline uint64_t cursor_fp(const struct cursor *cursor)
{
    return cursor->registers.value[cursor->architecture->fp];
}

/* Whether the caller's stack pointer can have this value. It is above the frame's own, unless the
 * frame has switched stacks, which only one that follows a pointer to its caller can have done. */
static inline bool cursor_accept_sp(struct cursor *cursor, uint64_t sp, bool follows_pointer)
{
    const uint64_t smallest_stack_bytes = 256;
    return sp > cursor_sp(cursor) ||
           (follows_pointer && cursor_sp(cursor) - sp >= smallest_stack_bytes &&
            ++cursor->stack_switches <= MAX_STACK_SWITCHES);
}

/* A function whose return address is in a register may have no frame at all. Only an interrupted
 * one usually does, and any other counts against the limit that ends cycles. */
static inline bool cursor_accept_frameless(struct cursor *cursor, uint64_t sp)
{
    return sp == cursor_sp(cursor) &&
           (cursor->interrupted || ++cursor->stack_switches <= MAX_STACK_SWITCHES);
}

/* A call overwrites the link register. So only an interrupted frame can return through it, and a
 * rule that says so of any other is wrong. */
static inline enum stack_end cursor_read_return_register(const struct cursor *cursor,
                                                         unsigned number, uint64_t *address)
{
    if (number == cursor->architecture->link_register && !cursor->interrupted)
        return STACK_BAD_FRAME;
    if (!cursor_knows(cursor, number) && !(cursor->scratch & REGISTER_BIT(number)))
        return STACK_UNKNOWN_REGISTER;
    *address = cursor->registers.value[number] & ~cursor->snapshot->signature_mask;
    return STEPPED;
}

/* Returns true if the frame pointer was unknown, and is now known. */
static inline bool cursor_infer_frame_pointer(struct cursor *cursor, uint64_t address)
{
    if (cursor_knows(cursor, cursor->architecture->fp))
        return false;
    struct inferred_fp fp =
        frame_pointer_infer(cursor->snapshot, cursor->code, address, cursor_sp(cursor));
    if (!fp.value || (fp.is_guess && !cursor->may_guess_fp))
        return false;
    if (fp.is_guess && !cursor->guessed_fp)
        cursor->guessed_fp = fp.value;
    registers_set(&cursor->registers, cursor->architecture->fp, fp.value);
    return true;
}
