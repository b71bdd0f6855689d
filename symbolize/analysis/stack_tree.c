#include "symbolize/analysis/stack_tree.h"

#include <inttypes.h>

#include "symbolize/analysis/lookups.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/limits.h"

static bool has_time(const struct stack_node *node, unsigned modes)
{
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        if (modes & 1U << mode && node->total_us[mode])
            return true;
    return false;
}

struct stack_node *stack_tree_create(const struct profile *profile, unsigned modes,
                                     enum kernel_frames kernel)
{
    struct stack_node *nodes = g_new0(struct stack_node, profile->stacks->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint32_t stack =
            kernel == DROP_KERNEL_FRAMES ? user_stack(profile, sample->stack) : sample->stack;
        add_weights(nodes[stack].self_us, sample->weight_us);
    }
    for (uint32_t stack = profile->stacks->len - 1; stack > 0; stack--) {
        struct stack_node *node = &nodes[stack],
                          *caller = &nodes[profile_stack(profile, stack)->caller];
        add_weights(node->total_us, node->self_us);
        add_weights(caller->total_us, node->total_us);
        if (has_time(node, modes)) {
            node->next_sibling = caller->first_child;
            caller->first_child = stack;
        }
    }
    return nodes;
}

bool stack_tree_fits(const struct profile *profile, const struct stack_node *nodes, GError **error)
{
    uint64_t frames = 0;
    for (struct tree_walk walk = {0}; stack_walk_next(profile, nodes, &walk);)
        frames += walk.leaving ? 0 : stack_location(profile, walk.node)->frame_count;
    return frames <= limit_caller_steps(profile) ||
           fail(error,
                "the recording's call paths have more than %" PRIu64
                " frames, which is the limit for its size",
                limit_caller_steps(profile));
}

bool stack_walk_next(const struct profile *profile, const struct stack_node *nodes,
                     struct tree_walk *walk)
{
    uint32_t onward =
        walk->leaving ? nodes[walk->node].next_sibling : nodes[walk->node].first_child;
    uint32_t back = walk->leaving ? profile_stack(profile, walk->node)->caller : walk->node;
    *walk = (struct tree_walk){onward ?: back, .leaving = !onward};
    return walk->node != 0;
}
