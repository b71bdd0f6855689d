#include "symbolize/analysis/slice/threshold.h"

#include "lib/base/figure.h"
#include "lib/base/row_index.h"
#include "symbolize/analysis/slice/synthetic_frames.h"
#include "symbolize/profile/limits.h"

#define LABEL_OTHER "[other]"

/* A path of names, with inlined calls. Path 0 is the root. */
struct path {
    uint32_t parent;
    uint32_t function;
    uint64_t total_us[MODE_LIMIT];
};

struct stack_fate {
    bool needed;
    uint32_t path;
    uint32_t replacement; /* 0 if it stays */
};

struct thinning {
    struct profile *profile;
    double threshold;
    unsigned modes;
    GArray *paths;
    struct stack_fate *fates; /* by stack */
    uint32_t stack_count;     /* before any was added */
    struct grafting grafting;
    uint32_t *shortened; /* by frame, the location that ends with it; made on first use */
};

static struct path *path_at(const struct thinning *thinning, uint32_t number)
{
    return &g_array_index(thinning->paths, struct path, number);
}

static const struct profile_location *location_of(const struct profile *profile, uint32_t stack)
{
    return profile_location(profile, profile_stack(profile, stack)->location);
}

static void mark_needed(struct thinning *thinning)
{
    const struct profile *profile = thinning->profile;
    for (uint32_t number = 1; number < profile->samples->len; number++)
        if (!profile_sample(profile, number)->left_out)
            thinning->fates[profile_sample(profile, number)->stack].needed = true;
    for (uint32_t stack = thinning->stack_count - 1; stack > 0; stack--)
        thinning->fates[profile_stack(profile, stack)->caller].needed |=
            thinning->fates[stack].needed;
}

static bool find_paths(struct thinning *thinning)
{
    const struct profile *profile = thinning->profile;
    struct row_index *index = row_index_create(thinning->paths, offsetof(struct path, total_us));
    bool fits = true;
    for (uint32_t stack = 1; fits && stack < thinning->stack_count; stack++) {
        if (!thinning->fates[stack].needed)
            continue;
        const struct profile_location *location = location_of(profile, stack);
        uint32_t path = thinning->fates[profile_stack(profile, stack)->caller].path;
        for (uint32_t level = 0; level < location->frame_count; level++) {
            uint32_t function = profile_frame(profile, location->first_frame + level)->function;
            path = row_index_add(
                index,
                &(struct path){path, .function = profile_function(profile, function)->namesake});
        }
        thinning->fates[stack].path = path;
        fits = thinning->paths->len <= limit_frames(profile);
    }
    row_index_destroy(index);
    return fits;
}

static void add_weights(struct path *path, const uint64_t *weights_us)
{
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        path->total_us[mode] += weights_us[mode];
}

static void weigh_paths(struct thinning *thinning)
{
    const struct profile *profile = thinning->profile;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        add_weights(path_at(thinning, thinning->fates[sample->stack].path), sample->weight_us);
    }
    for (uint32_t number = thinning->paths->len - 1; number > 0; number--) {
        const struct path *path = path_at(thinning, number);
        add_weights(path_at(thinning, path->parent), path->total_us);
    }
}

static bool stays(const struct thinning *thinning, uint32_t path)
{
    for (int mode = 0; mode < MODE_LIMIT; mode++) {
        uint64_t total_us = path_at(thinning, path)->total_us[mode];
        if (thinning->modes & 1U << mode && total_us > 0 &&
            (double)total_us / path_at(thinning, 0)->total_us[mode] >= thinning->threshold)
            return true;
    }
    return false;
}

static uint32_t add_stack(struct thinning *thinning, struct profile_stack row)
{
    uint32_t *stack = graft_slot(&thinning->grafting, row.caller, row.location);
    return *stack = *stack ?: rows_append(thinning->profile->stacks, &row);
}

/* The same stack with only the outer frames of its location. */
static uint32_t shorten(struct thinning *thinning, uint32_t stack, uint32_t frame_count)
{
    struct profile_stack row = *profile_stack(thinning->profile, stack);
    if (frame_count == 0)
        return row.caller;
    struct profile_location location = *location_of(thinning->profile, stack);
    uint32_t *shortened = &thinning->shortened[location.first_frame + frame_count - 1];
    location.frame_count = frame_count;
    row.location = *shortened = *shortened ?: rows_append(thinning->profile->locations, &location);
    return add_stack(thinning, row);
}

static uint32_t replacement_for(struct thinning *thinning, uint32_t stack)
{
    const struct profile *profile = thinning->profile;
    uint32_t inherited = thinning->fates[profile_stack(profile, stack)->caller].replacement;
    uint32_t path = thinning->fates[stack].path, kept = location_of(profile, stack)->frame_count;
    if (inherited || stays(thinning, path))
        return inherited;
    for (; kept > 0 && !stays(thinning, path); kept--)
        path = path_at(thinning, path)->parent;
    uint32_t caller = shorten(thinning, stack, kept);
    return add_stack(
        thinning,
        (struct profile_stack){caller, .location = graft_label(&thinning->grafting, LABEL_OTHER)});
}

static void replace_stacks(struct thinning *thinning)
{
    struct profile *profile = thinning->profile;
    grafting_init(&thinning->grafting, profile);
    for (uint32_t stack = 1; stack < thinning->stack_count; stack++)
        if (thinning->fates[stack].needed)
            thinning->fates[stack].replacement = replacement_for(thinning, stack);
    grafting_deinit(&thinning->grafting);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        struct profile_sample *sample = profile_sample(profile, number);
        sample->stack = thinning->fates[sample->stack].replacement ?: sample->stack;
    }
}

bool thin_stacks(struct profile *profile, double threshold, unsigned modes, GError **error)
{
    g_autoptr(GArray) paths = rows_create(sizeof(struct path));
    g_autofree struct stack_fate *fates = g_new0(struct stack_fate, profile->stacks->len);
    g_autofree uint32_t *shortened = g_new0(uint32_t, profile->frames->len);
    struct thinning thinning = {
        profile, threshold, modes, paths, fates, profile->stacks->len, .shortened = shortened};
    mark_needed(&thinning);
    if (!find_paths(&thinning))
        return fail(error,
                    "the recording has more than %s call paths, which is the limit for its size",
                    figure_count(limit_frames(profile)).text);
    weigh_paths(&thinning);
    replace_stacks(&thinning);
    return true;
}
