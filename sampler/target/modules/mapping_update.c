#include "sampler/target/modules/mapping_update.h"

#include "lib/base/clock.h"

/* What the frames of a stack say about the mappings, up to the first unconfirmed one. */
struct review {
    unsigned confirmed_depth;
    bool has_generated_code;
    /* Without a build ID, a file cannot be told from the next one at its path. */
    enum mapping_state state;
};

static struct review review_stack(const struct address_space *space,
                                  const struct observed_modules *observed,
                                  const struct unwound_stack *stack)
{
    struct review review = {.state = MAPPING_CURRENT};
    g_autoptr(GPtrArray) checked = g_ptr_array_new();
    for (; review.confirmed_depth < stack->depth; review.confirmed_depth++) {
        uint64_t address = stack->addresses[review.confirmed_depth];
        const struct mapping *mapping = address_space_find(space, address);
        if (!mapping || g_ptr_array_find(checked, mapping, NULL))
            continue;
        g_ptr_array_add(checked, (void *)mapping);
        if (!observed_modules_confirm(observed, mapping, address))
            break;
        review.has_generated_code |= !mapping->module->file;
        if (!mapping->module->has_build_id && space->read_ns < observed->taken_ns)
            review.state = MAX(review.state, mapping_verify(mapping, space->memory));
    }
    return review;
}

static bool lacks_observed_module(const struct address_space *space,
                                  const struct observed_modules *observed)
{
    for (unsigned index = 0; index < observed->count; index++) {
        const struct observed_module *seen = &observed->seen[index];
        if (seen->end && !address_space_find(space, seen->start))
            return true;
    }
    return false;
}

/* A short-lived process may be gone before its maps are read. Its modules may still be known from
 * other processes. */
static bool add_observed_modules(struct address_space *space,
                                 const struct observed_modules *observed)
{
    bool changed = false;
    for (unsigned index = 0; index < observed->count; index++) {
        const struct observed_module *seen = &observed->seen[index];
        struct mapping mapping;
        if (!seen->id_bytes || address_space_overlaps(space, seen->start, seen->end) ||
            !observed_module_place(seen, space->modules, &mapping))
            continue;
        address_space_add(space, &mapping);
        changed = true;
    }
    return changed;
}

/* Proof of a change has the maps read at once. A mere suspicion waits for next_idle_read_ns. */
static bool should_refresh(const struct address_space *space,
                           const struct observed_modules *observed,
                           const struct unwound_stack *stack, struct review review)
{
    if (space->read_ns > observed->taken_ns)
        return false;
    if (review.confirmed_depth < stack->depth || review.state > MAPPING_UNKNOWN ||
        (stack->left_known_code && lacks_observed_module(space, observed)))
        return true;
    return (review.state == MAPPING_UNKNOWN || stack->left_known_code || stack->lacked_rule) &&
           monotonic_ns() >= space->next_idle_read_ns;
}

bool mappings_update(struct address_space *space, const struct observed_modules *observed,
                     const struct unwound_stack *stack, unsigned *confirmed_depth)
{
    struct review review = review_stack(space, observed, stack);
    bool changed = should_refresh(space, observed, stack, review) && address_space_refresh(space);
    if (changed || stack->left_known_code)
        changed |= add_observed_modules(space, observed);
    if (!changed && review.has_generated_code)
        jit_names_update(space->jit_names, space->memory.tid,
                         (struct jit_moment){observed->taken_unix_ns, observed->taken_ns});
    *confirmed_depth = review.confirmed_depth;
    return changed;
}
