#include "symbolize/output/exports/callgrind_costs.h"

#include "lib/base/row_index.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/stack_tree.h"

/* callgrind_annotate takes functions of one name and file for one, whatever their modules. */
struct identity {
    const char *name;
    const char *file;
};

struct cost_builder {
    const struct profile *profile;
    struct stack_node *nodes;
    struct row_index *index;
    uint32_t *identities;     /* by function */
    uint64_t *times_on_stack; /* by identity */
};

/* Functions written in assembly have lines, but no definition. */
static const char **choose_files(const struct profile *profile)
{
    const char **files = g_new(const char *, profile->functions->len);
    for (uint32_t number = 0; number < profile->functions->len; number++)
        files[number] = profile_function(profile, number)->file ?: "";
    for (uint32_t number = 1; number < profile->frames->len; number++) {
        const struct profile_frame *frame = profile_frame(profile, number);
        if (!*files[frame->function])
            files[frame->function] = frame->file;
    }
    return files;
}

/* Free it with g_free. */
static uint32_t *identify_functions(const struct profile *profile, const char **files)
{
    uint32_t *identities = g_new0(uint32_t, profile->functions->len);
    g_autoptr(GArray) rows = rows_create(sizeof(struct identity));
    g_autoptr(RowIndex) index = row_index_create(rows, sizeof(struct identity));
    for (uint32_t number = 1; number < profile->functions->len; number++)
        identities[number] = row_index_add(
            index, &(struct identity){profile_function(profile, number)->name, files[number]});
    return identities;
}

static uint64_t *times_on_stack(const struct cost_builder *builder, uint32_t frame)
{
    return &builder->times_on_stack
                [builder->identities[profile_frame(builder->profile, frame)->function]];
}

static uint64_t *weights_at(struct cost_builder *builder, struct callgrind_cost key)
{
    return ((struct callgrind_cost *)row_index_get(builder->index, &key))->weight_us;
}

static void enter(struct cost_builder *builder, uint32_t number)
{
    const struct profile *profile = builder->profile;
    const struct profile_stack *stack = profile_stack(profile, number);
    const struct profile_location *location = profile_location(profile, stack->location);
    struct callgrind_cost place = {innermost_frame(profile, stack->caller),
                                   .location = profile_stack(profile, stack->caller)->location};
    for (uint32_t level = 0; level < location->frame_count; level++) {
        uint32_t frame = location->first_frame + level;
        place.callee = profile_frame(profile, frame)->function;
        uint64_t *call_us = weights_at(builder, place);
        if ((*times_on_stack(builder, frame))++ == 0)
            add_weights(call_us, builder->nodes[number].total_us);
        place = (struct callgrind_cost){.frame = frame, .location = stack->location};
        /* callgrind_annotate trips over a file that has calls and no cost of its own, even 0. */
        weights_at(builder, place);
    }
    add_weights(weights_at(builder, place), builder->nodes[number].self_us);
}

static int compare_functions(const void *left, const void *right, void *profile)
{
    uint32_t first = profile_frame(profile, ((const struct callgrind_cost *)left)->frame)->function;
    uint32_t other =
        profile_frame(profile, ((const struct callgrind_cost *)right)->frame)->function;
    return COMPARE(first, other);
}

bool callgrind_costs_init(struct callgrind_costs *costs, const struct profile *profile,
                          GError **error)
{
    g_autofree struct stack_node *nodes = stack_tree_create(profile, ~0U, KEEP_KERNEL_FRAMES);
    if (!stack_tree_fits(profile, nodes, error))
        return false;
    *costs =
        (struct callgrind_costs){rows_create(sizeof(struct callgrind_cost)), choose_files(profile)};
    g_autofree uint32_t *identities = identify_functions(profile, costs->files);
    g_autofree uint64_t *counts = g_new0(uint64_t, profile->functions->len);
    struct row_index *index =
        row_index_create(costs->rows, offsetof(struct callgrind_cost, location));
    struct cost_builder builder = {profile, nodes, index, identities, counts};
    for (struct tree_walk walk = {0}; stack_walk_next(profile, nodes, &walk);) {
        const struct profile_location *location = stack_location(profile, walk.node);
        if (!walk.leaving)
            enter(&builder, walk.node);
        else
            for (uint32_t level = 0; level < location->frame_count; level++)
                --*times_on_stack(&builder, location->first_frame + level);
    }
    row_index_destroy(builder.index);
    g_array_sort_with_data(costs->rows, compare_functions, (void *)profile); /* a stable sort */
    return true;
}

void callgrind_costs_deinit(struct callgrind_costs *costs)
{
    g_array_unref(costs->rows);
    g_free(costs->files);
}
