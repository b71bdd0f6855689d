#include "sampler/tracer/copy/stack_bounds.h"

#include <glib.h>

enum {
    WINDOW_BYTES = 32 << 10,
    LIKELY_TOP_REACH_BYTES = 256 << 10,
    GROWTH_BITS = 4,
    MAX_GROWTH = 2,
};

G_STATIC_ASSERT(WINDOW_BYTES << GROWTH_BITS * MAX_GROWTH == MAX_COPY_BYTES);

/* The nearest top above sp, of a stack that may have grown to twice the depth that was seen. */
static uint64_t known_top(const struct stack_bounds *bounds, uint64_t sp)
{
    uint64_t nearest = 0;
    for (unsigned index = 0; index < KNOWN_STACK_COUNT; index++) {
        struct stack_extent extent = bounds->known[index];
        if (sp < extent.top && extent.top - sp <= 2 * (extent.top - extent.low) &&
            (!nearest || extent.top < nearest))
            nearest = extent.top;
    }
    return nearest;
}

struct copy_plan stack_bounds_plan(const struct stack_bounds *bounds, uint64_t sp,
                                   uint64_t likely_top, bool may_guess_wide)
{
    uint64_t top = known_top(bounds, sp);
    if (!top && likely_top - sp <= LIKELY_TOP_REACH_BYTES)
        top = likely_top;
    unsigned growth = bounds->growth ?: !top && !bounds->has_measured && may_guess_wide;
    size_t bytes = top && growth == 0 ? MIN(top - sp, MAX_COPY_BYTES)
                                      : (size_t)WINDOW_BYTES << GROWTH_BITS * growth;
    return (struct copy_plan){.bytes = bytes, .limited = bytes < MAX_COPY_BYTES, .growth = growth};
}

void stack_bounds_grow(struct stack_bounds *bounds, unsigned failed_growth)
{
    bounds->growth = MIN(MAX(bounds->growth, failed_growth + 1), MAX_GROWTH);
}

void stack_bounds_learn(struct stack_bounds *bounds, struct stack_extent extent)
{
    bounds->growth = 0;
    bounds->has_measured = true;
    /* The new stack replaces any known one whose top lies inside it. */
    for (unsigned index = 0; index < KNOWN_STACK_COUNT; index++)
        if (bounds->known[index].top > extent.low && bounds->known[index].top <= extent.top)
            bounds->known[index] = (struct stack_extent){0};
    /* The usual window is enough for a shallow stack, so that is not remembered. */
    if (extent.top - extent.low <= WINDOW_BYTES / 2)
        return;
    unsigned place = 0;
    while (place < KNOWN_STACK_COUNT && bounds->known[place].top)
        place++;
    bounds->known[place < KNOWN_STACK_COUNT ? place : bounds->next_known++ % KNOWN_STACK_COUNT] =
        extent;
}
