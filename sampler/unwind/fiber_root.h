/* Recognizes the outermost frame of a fiber, whatever library made it. Nothing has called that
 * frame. The library has put the address of an exit stub where its return address would be, or a
 * number that is no address at all. */
#pragma once

#include "sampler/unwind/cursor.h"

enum fiber_root {
    ROOT_NONE,
    ROOT_STUB,  /* the cursor is at an exit stub, which counts as the outermost frame */
    ROOT_EMPTY, /* the frame before the cursor's was the outermost */
};

/* For a cursor whose pc came from a table's rule, but follows no call. */
enum fiber_root fiber_root_find(const struct cursor *cursor, bool rule_used_sp);
