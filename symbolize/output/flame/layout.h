/* Which frames of a flame graph are drawn, and where. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    FLAME_MAX_BOXES = 10000,
    FLAME_MAX_DEPTH = 500,
};

struct flame_frame {
    uint32_t node; /* the caller's own number for it */
    uint32_t depth;
    double width; /* in any unit, and at least that of its children together */
};

struct flame_box {
    uint32_t node;
    uint32_t depth;
    double left; /* these two as shares of the root's width */
    double width;
};

/* Of struct flame_box, depth first: the widest frames that the limits allow, each with all its
 * callers. Empty if the root has no width. */
GArray *flame_layout(const GArray *frames);
