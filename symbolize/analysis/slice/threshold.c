#include "symbolize/analysis/slice/threshold.h"

#include "lib/base/figure.h"
#include "lib/base/row_index.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/slice/stack_builder.h"
#include "symbolize/analysis/stack_tree.h"
#include "symbolize/profile/limits.h"

#define LABEL_OTHER "[other]"

/* A path of names, with inlined calls. Path 0 is the root. */
struct path {
    uint32_t parent;
    uint32_t function;
    uint64_t total_us[MODE_LIMIT];
};

struct stack_mapping {
    bool needed;
    uint32_t path;
    uint32_t replacement; /* 0 if it stays */
};

struct pruner {
    struct profile *profile;
    double threshold;
    unsigned modes;
    GArray *paths;
    struct stack_mapping *mappings; /* by stack */
    uint32_t stack_count;           /* before any was added */
    struct stack_builder builder;
    uint32_t *shortened; /* by frame, the location that ends with it; made on first use */
};

static struct path *path_at(const struct pruner *pruner, uint32_t number)
{
    return &g_array_index(pruner->paths, struct path, number);
}

static void mark_needed(struct pruner *pruner)
{
    const struct profile *profile = pruner->profile;
    for (uint32_t number = 1; number < profile->samples->len; number++)
        if (!profile_sample(profile, number)->left_out)
            pruner->mappings[profile_sample(profile, number)->stack].needed = true;
    for (uint32_t stack = pruner->stack_count - 1; stack > 0; stack--)
        pruner->mappings[profile_stack(profile, stack)->caller].needed |=
            pruner->mappings[stack].needed;
}

static bool find_paths(struct pruner *pruner)
{
    const struct profile *profile = pruner->profile;
    g_autoptr(RowIndex) index = row_index_create(pruner->paths, offsetof(struct path, total_us));
    for (uint32_t stack = 1; stack < pruner->stack_count; stack++) {
        if (!pruner->mappings[stack].needed)
            continue;
        const struct profile_location *location = stack_location(profile, stack);
        uint32_t path = pruner->mappings[profile_stack(profile, stack)->caller].path;
        for (uint32_t level = 0; level < location->frame_count; level++) {
            uint32_t function = frame_function(profile, location->first_frame + level)->namesake;
            path = row_index_add(index, &(struct path){path, .function = function});
        }
        pruner->mappings[stack].path = path;
        if (pruner->paths->len > limit_frames(profile))
            return false;
    }
    return true;
}

static void weigh_paths(struct pruner *pruner)
{
    const struct profile *profile = pruner->profile;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        add_weights(path_at(pruner, pruner->mappings[sample->stack].path)->total_us,
                    sample->weight_us);
    }
    for (uint32_t number = pruner->paths->len - 1; number > 0; number--) {
        const struct path *path = path_at(pruner, number);
        add_weights(path_at(pruner, path->parent)->total_us, path->total_us);
    }
}

static bool stays(const struct pruner *pruner, uint32_t path)
{
    for (int mode = 0; mode < MODE_LIMIT; mode++) {
        uint64_t total_us = path_at(pruner, path)->total_us[mode];
        if (pruner->modes & 1U << mode && total_us > 0 &&
            (double)total_us / path_at(pruner, 0)->total_us[mode] >= pruner->threshold)
            return true;
    }
    return false;
}

static uint32_t add_stack(struct pruner *pruner, struct profile_stack row)
{
    uint32_t *stack = stack_builder_slot(&pruner->builder, row.caller, row.location);
    return *stack = *stack ?: rows_append(pruner->profile->stacks, &row);
}

/* The same stack with only the outer frames of its location. */
static uint32_t shorten(struct pruner *pruner, uint32_t stack, uint32_t frame_count)
{
    struct profile_stack row = *profile_stack(pruner->profile, stack);
    if (frame_count == 0)
        return row.caller;
    struct profile_location location = *stack_location(pruner->profile, stack);
    uint32_t *shortened = &pruner->shortened[location.first_frame + frame_count - 1];
    location.frame_count = frame_count;
    row.location = *shortened = *shortened ?: rows_append(pruner->profile->locations, &location);
    return add_stack(pruner, row);
}

static uint32_t replacement_for(struct pruner *pruner, uint32_t stack)
{
    const struct profile *profile = pruner->profile;
    uint32_t inherited = pruner->mappings[profile_stack(profile, stack)->caller].replacement;
    uint32_t path = pruner->mappings[stack].path,
             kept = stack_location(profile, stack)->frame_count;
    if (inherited || stays(pruner, path))
        return inherited;
    for (; kept > 0 && !stays(pruner, path); kept--)
        path = path_at(pruner, path)->parent;
    uint32_t caller = shorten(pruner, stack, kept);
    return add_stack(pruner, (struct profile_stack){caller, .location = stack_builder_label(
                                                                &pruner->builder, LABEL_OTHER)});
}

static void replace_stacks(struct pruner *pruner)
{
    struct profile *profile = pruner->profile;
    stack_builder_init(&pruner->builder, profile);
    for (uint32_t stack = 1; stack < pruner->stack_count; stack++)
        if (pruner->mappings[stack].needed)
            pruner->mappings[stack].replacement = replacement_for(pruner, stack);
    stack_builder_deinit(&pruner->builder);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        struct profile_sample *sample = profile_sample(profile, number);
        sample->stack = pruner->mappings[sample->stack].replacement ?: sample->stack;
    }
}

bool prune_stacks(struct profile *profile, double threshold, unsigned modes, GError **error)
{
    g_autoptr(GArray) paths = rows_create(sizeof(struct path));
    g_autofree struct stack_mapping *mappings = g_new0(struct stack_mapping, profile->stacks->len);
    g_autofree uint32_t *shortened = g_new0(uint32_t, profile->frames->len);
    struct pruner pruner = {
        profile, threshold, modes, paths, mappings, profile->stacks->len, .shortened = shortened};
    mark_needed(&pruner);
    if (!find_paths(&pruner))
        return fail(error,
                    "the recording has more than %s call paths, which is the limit for its size",
                    figure_count(limit_frames(profile)).text);
    weigh_paths(&pruner);
    replace_stacks(&pruner);
    return true;
}
