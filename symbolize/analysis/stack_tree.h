/* The time on each stack of a profile. Unlike a call tree, it keeps lines and addresses apart. */
#pragma once

#include "symbolize/profile/call_tree.h"

/* Only stacks that have time in a chosen mode are linked into the tree. Stack 0 is the root. */
struct stack_node {
    uint64_t self_us[MODE_LIMIT];
    uint64_t total_us[MODE_LIMIT];
    uint32_t first_child; /* 0 where there is none */
    uint32_t next_sibling;
};

enum kernel_frames {
    KEEP_KERNEL_FRAMES,
    DROP_KERNEL_FRAMES, /* their time is self time of the stack that entered the kernel */
};

/* Returns the nodes by stack, to be freed with g_free. `modes` has a bit for each chosen mode. */
struct stack_node *stack_tree_create(const struct profile *profile, unsigned modes,
                                     enum kernel_frames kernel);

/* Whether a walk over every frame of the tree stays within limit_caller_steps. */
bool stack_tree_fits(const struct profile *profile, const struct stack_node *nodes, GError **error);

/* A depth-first walk, as by tree_walk_next. */
bool stack_walk_next(const struct profile *profile, const struct stack_node *nodes,
                     struct tree_walk *walk);

static inline void add_weights(uint64_t sums_us[MODE_LIMIT], const uint64_t weights_us[MODE_LIMIT])
{
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        sums_us[mode] += weights_us[mode];
}
