/* Derives a frame's layout from the state that an emulator has left. Each function returns false if
 * that state does not determine it. */
#pragma once

#include "lib/arch/symbolic.h"

/* How a function leaves. */
struct frame_exit {
    struct symbolic return_address;
    struct symbolic sp; /* as the caller gets it */
};

/* The emulator has run from the function's entry. This gives the layout where it has stopped. */
bool layout_from_entry(const struct symbolic_state *state, struct frame_layout *frame);

/* The same, but it counts from the stack pointer, and any register may be changed from here on.
 * It is false for a function that has no frame. */
bool layout_of_host(const struct symbolic_state *state, struct frame_layout *frame);

/* The emulator has run to the function's end. This gives the layout where it started. */
bool layout_from_exit(const struct symbolic_state *state, struct frame_exit exit,
                      struct frame_layout *frame);

/* The emulator has run from the pc to a place whose layout is known. It is false if the way
 * there has added to the stack, as for a handler whose table may not count that. */
bool layout_from_later(const struct symbolic_state *state, const struct frame_layout *later,
                       struct frame_layout *frame);
