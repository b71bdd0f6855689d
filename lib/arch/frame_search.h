/* Finds the layout of a frame in code that has no table, by running its instructions on symbolic
 * values: from the function's entry to the pc, or from the pc to a return. An architecture supplies
 * the instructions, and this follows the paths. */
#pragma once

#include "lib/arch/frame_layout.h"

/* What one instruction has done. */
struct emulated_step {
    enum {
        STEP_FAILS, /* it traps, or is no instruction */
        STEP_NEXT,  /* with a target, it may also branch there */
        STEP_JUMP,
        STEP_CALL,
        STEP_EXIT, /* a return, or a jump that is known to go to another function */
    } kind;
    unsigned bytes;
    uint64_t target;        /* or 0 if there is none, or it is not known */
    bool goes_to_argument;  /* it jumps to an address that the function was passed */
    bool is_outside_body;   /* it looks like padding, or the start of a function */
    struct frame_exit exit; /* for STEP_EXIT */
};

enum entry_sign {
    ENTRY_UNLIKELY,
    ENTRY_IF_FRAMED, /* a function starts there if it goes on to set the frame pointer as usual */
    ENTRY_LIKELY,
};

struct emulator {
    void *context;
    unsigned longest_instruction_bytes;
    /* Runs the instruction at the address. The code is that around it. */
    struct emulated_step (*run)(void *context, struct memory_range code, uint64_t address,
                                struct symbolic_state *state);
    /* Whether the address looks like the start of a function. May be NULL. */
    enum entry_sign (*judge_entry)(struct memory_range code, uint64_t address);
};

/* As an architecture's analyze_frame. */
bool frame_search(const struct architecture *architecture, const struct emulator *emulator,
                  const struct frame_query *query, struct frame_layout *frame);
