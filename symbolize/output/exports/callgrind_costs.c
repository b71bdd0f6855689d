#include "symbolize/output/exports/callgrind_costs.h"

#include "lib/base/row_index.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/stack_tree.h"

/* callgrind_annotate takes functions of one name and file for one, whatever their modules. */
struct identity {
    const char *name;
    const char *file;
    uint64_t times_on_stack;
};

struct cost_builder {
    const struct profile *profile;
    struct stack_node *nodes;
    GArray *rows;
    struct row_index *index;
    GArray *identities;
    uint32_t *function_identities;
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

static void identify_functions(struct cost_builder *builder, const char **files)
{
    struct row_index *index =
        row_index_create(builder->identities, offsetof(struct identity, times_on_stack));
    for (uint32_t number = 1; number < builder->profile->functions->len; number++)
        builder->function_identities[number] = row_index_add(
            index,
            &(struct identity){profile_function(builder->profile, number)->name, files[number], 0});
    row_index_destroy(index);
}

static uint64_t *times_on_stack(const struct cost_builder *builder, uint32_t frame)
{
    uint32_t identity =
        builder->function_identities[profile_frame(builder->profile, frame)->function];
    return &g_array_index(builder->identities, struct identity, identity).times_on_stack;
}

static uint64_t *weights_at(struct cost_builder *builder, struct callgrind_cost key)
{
    uint32_t row = row_index_add(builder->index, &key);
    return g_array_index(builder->rows, struct callgrind_cost, row).weight_us;
}

static struct callgrind_cost innermost_place(const struct profile *profile, uint32_t stack)
{
    uint32_t number = profile_stack(profile, stack)->location;
    const struct profile_location *location = profile_location(profile, number);
    return (struct callgrind_cost){
        .frame = stack ? location->first_frame + location->frame_count - 1 : 0, .location = number};
}

static void enter(struct cost_builder *builder, uint32_t number)
{
    const struct profile *profile = builder->profile;
    const struct profile_stack *stack = profile_stack(profile, number);
    const struct profile_location *location = profile_location(profile, stack->location);
    struct callgrind_cost place = innermost_place(profile, stack->caller);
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

static void leave(struct cost_builder *builder, uint32_t number)
{
    const struct profile_location *location = stack_location(builder->profile, number);
    for (uint32_t level = 0; level < location->frame_count; level++)
        --*times_on_stack(builder, location->first_frame + level);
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
    g_autoptr(GArray) identities = rows_create(sizeof(struct identity));
    g_autofree uint32_t *function_identities = g_new0(uint32_t, profile->functions->len);
    struct cost_builder builder = {
        .profile = profile,
        .nodes = nodes,
        .rows = costs->rows,
        .index = row_index_create(costs->rows, offsetof(struct callgrind_cost, location)),
        .identities = identities,
        .function_identities = function_identities,
    };
    identify_functions(&builder, costs->files);
    for (struct tree_walk walk = {0}; stack_walk_next(profile, nodes, &walk);)
        (walk.leaving ? leave : enter)(&builder, walk.node);
    row_index_destroy(builder.index);
    g_array_sort_with_data(costs->rows, compare_functions, (void *)profile); /* a stable sort */
    return true;
}

void callgrind_costs_deinit(struct callgrind_costs *costs)
{
    g_array_unref(costs->rows);
    g_free(costs->files);
}
