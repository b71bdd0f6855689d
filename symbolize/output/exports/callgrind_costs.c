#include "symbolize/output/exports/callgrind_costs.h"

#include <inttypes.h>

#include "lib/base/row_index.h"
#include "symbolize/output/exports/export.h"
#include "symbolize/profile/limits.h"

struct stack_node {
    uint64_t self_us[MODE_LIMIT];
    uint64_t total_us[MODE_LIMIT];
    uint32_t next_child; /* that the walk has yet to enter */
    uint32_t next_sibling;
    bool used;
};

/* callgrind_annotate takes functions of one name and file for one, whatever their modules. */
struct identity {
    const char *name;
    const char *file;
    uint64_t times_on_stack;
};

struct costing {
    const struct profile *profile;
    struct stack_node *nodes;
    GArray *rows;
    struct row_index *index;
    GArray *identities;
    uint32_t *function_identities;
};

static void add_weights(uint64_t *sums_us, const uint64_t *weights_us)
{
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        sums_us[mode] += weights_us[mode];
}

/* Returns how many frames a walk over the nodes would meet. */
static uint64_t link_nodes(const struct profile *profile, struct stack_node *nodes)
{
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        add_weights(nodes[sample->stack].self_us, sample->weight_us);
        nodes[sample->stack].used |= has_any_weight(sample);
    }
    uint64_t frames = 0;
    for (uint32_t number = profile->stacks->len - 1; number > 0; number--) {
        const struct profile_stack *stack = profile_stack(profile, number);
        struct stack_node *node = &nodes[number], *caller = &nodes[stack->caller];
        if (!node->used)
            continue;
        add_weights(node->total_us, node->self_us);
        add_weights(caller->total_us, node->total_us);
        caller->used = true;
        node->next_sibling = caller->next_child;
        caller->next_child = number;
        frames += profile_location(profile, stack->location)->frame_count;
    }
    return frames;
}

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

static void identify_functions(struct costing *costing, const char **files)
{
    struct row_index *index =
        row_index_create(costing->identities, offsetof(struct identity, times_on_stack));
    for (uint32_t number = 1; number < costing->profile->functions->len; number++)
        costing->function_identities[number] = row_index_add(
            index,
            &(struct identity){profile_function(costing->profile, number)->name, files[number], 0});
    row_index_destroy(index);
}

static uint64_t *times_on_stack(const struct costing *costing, uint32_t frame)
{
    uint32_t identity =
        costing->function_identities[profile_frame(costing->profile, frame)->function];
    return &g_array_index(costing->identities, struct identity, identity).times_on_stack;
}

static uint64_t *weights_at(struct costing *costing, struct callgrind_cost key)
{
    uint32_t row = row_index_add(costing->index, &key);
    return g_array_index(costing->rows, struct callgrind_cost, row).weight_us;
}

static struct callgrind_cost innermost_place(const struct profile *profile, uint32_t stack)
{
    uint32_t number = profile_stack(profile, stack)->location;
    const struct profile_location *location = profile_location(profile, number);
    return (struct callgrind_cost){
        .frame = stack ? location->first_frame + location->frame_count - 1 : 0, .location = number};
}

static void enter(struct costing *costing, uint32_t number)
{
    const struct profile *profile = costing->profile;
    const struct profile_stack *stack = profile_stack(profile, number);
    const struct profile_location *location = profile_location(profile, stack->location);
    struct callgrind_cost place = innermost_place(profile, stack->caller);
    for (uint32_t level = 0; level < location->frame_count; level++) {
        uint32_t frame = location->first_frame + level;
        place.callee = profile_frame(profile, frame)->function;
        uint64_t *call_us = weights_at(costing, place);
        if ((*times_on_stack(costing, frame))++ == 0)
            add_weights(call_us, costing->nodes[number].total_us);
        place = (struct callgrind_cost){.frame = frame, .location = stack->location};
        /* callgrind_annotate trips over a file that has calls and no cost of its own, even 0. */
        weights_at(costing, place);
    }
    add_weights(weights_at(costing, place), costing->nodes[number].self_us);
}

static void leave(struct costing *costing, uint32_t number)
{
    const struct profile_location *location =
        profile_location(costing->profile, profile_stack(costing->profile, number)->location);
    for (uint32_t level = 0; level < location->frame_count; level++)
        --*times_on_stack(costing, location->first_frame + level);
}

static void walk(struct costing *costing)
{
    for (uint32_t number = 0; number || costing->nodes[0].next_child;) {
        uint32_t child = costing->nodes[number].next_child;
        if (child) {
            costing->nodes[number].next_child = costing->nodes[child].next_sibling;
            enter(costing, child);
        } else {
            leave(costing, number);
        }
        number = child ?: profile_stack(costing->profile, number)->caller;
    }
}

static int compare_functions(const void *left, const void *right, void *profile)
{
    uint32_t first = profile_frame(profile, ((const struct callgrind_cost *)left)->frame)->function;
    uint32_t other =
        profile_frame(profile, ((const struct callgrind_cost *)right)->frame)->function;
    return (first > other) - (first < other);
}

bool callgrind_costs_init(struct callgrind_costs *costs, const struct profile *profile,
                          GError **error)
{
    g_autofree struct stack_node *nodes = g_new0(struct stack_node, profile->stacks->len);
    if (link_nodes(profile, nodes) > limit_caller_steps(profile))
        return fail(error,
                    "the recording has more than %" PRIu64
                    " call paths, which is the limit for its size",
                    limit_caller_steps(profile));
    *costs =
        (struct callgrind_costs){rows_create(sizeof(struct callgrind_cost)), choose_files(profile)};
    g_autoptr(GArray) identities = rows_create(sizeof(struct identity));
    g_autofree uint32_t *function_identities = g_new0(uint32_t, profile->functions->len);
    struct costing costing = {
        .profile = profile,
        .nodes = nodes,
        .rows = costs->rows,
        .index = row_index_create(costs->rows, offsetof(struct callgrind_cost, location)),
        .identities = identities,
        .function_identities = function_identities,
    };
    identify_functions(&costing, costs->files);
    walk(&costing);
    row_index_destroy(costing.index);
    g_array_sort_with_data(costs->rows, compare_functions, (void *)profile); /* a stable sort */
    return true;
}

void callgrind_costs_deinit(struct callgrind_costs *costs)
{
    g_array_unref(costs->rows);
    g_free(costs->files);
}
