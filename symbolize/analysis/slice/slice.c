#include "slice.h"

#include "lib/base/figure.h"
#include "lib/base/text_pool.h"
#include "symbolize/analysis/slice/grouping.h"
#include "symbolize/analysis/slice/pattern.h"
#include "symbolize/analysis/slice/time_range.h"

struct slicing {
    struct profile *profile;
    GString *description; /* of the steps so far, as options */
    GPtrArray *warnings;
};

/* An option that chooses rows of one table, and with them samples. */
struct filter {
    const char *option;
    const char *noun;
    size_t patterns_offset; /* in struct slice */
    void (*list)(const struct profile *profile, GArray *candidates);
    void (*apply)(struct profile *profile, const struct candidate *candidates, bool drops);
    bool has_ids;
    bool drops; /* what it chooses, where others keep that */
};

static void add_candidate(GArray *candidates, const char *name, uint32_t id)
{
    g_array_append_vals(candidates, &(struct candidate){name, id, false}, 1);
}

static void list_processes(const struct profile *profile, GArray *candidates)
{
    for (uint32_t number = 1; number < profile->processes->len; number++)
        add_candidate(candidates, profile_process(profile, number)->name,
                      profile_process(profile, number)->pid);
}

static void list_threads(const struct profile *profile, GArray *candidates)
{
    for (uint32_t number = 1; number < profile->threads->len; number++)
        add_candidate(candidates, profile_thread(profile, number)->name,
                      profile_thread(profile, number)->tid);
}

static void list_functions(const struct profile *profile, GArray *candidates)
{
    for (uint32_t number = 1; number < profile->functions->len; number++)
        add_candidate(candidates, profile_function(profile, number)->name, 0);
}

static void leave_out(struct profile_sample *sample)
{
    sample->left_out = true;
    sample->left_out_cpu_us += sample->weight_us[MODE_CPU];
    sample->left_out_wait_us += sample->weight_us[MODE_WAIT];
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        sample->weight_us[mode] = 0;
}

static void filter_processes(struct profile *profile, const struct candidate *processes, bool drops)
{
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        struct profile_sample *sample = profile_sample(profile, number);
        if (processes[profile_thread(profile, sample->thread)->process].chosen == drops)
            leave_out(sample);
    }
}

static void filter_threads(struct profile *profile, const struct candidate *threads, bool drops)
{
    for (uint32_t number = 1; number < profile->samples->len; number++)
        if (threads[profile_sample(profile, number)->thread].chosen == drops)
            leave_out(profile_sample(profile, number));
}

static void filter_stacks(struct profile *profile, const struct candidate *functions, bool drops)
{
    g_autofree bool *locations = g_new0(bool, profile->locations->len);
    for (uint32_t number = 1; number < profile->locations->len; number++) {
        const struct profile_location *location = profile_location(profile, number);
        for (uint32_t level = 0; level < location->frame_count; level++)
            locations[number] |=
                functions[profile_frame(profile, location->first_frame + level)->function].chosen;
    }
    g_autofree bool *stacks = g_new0(bool, profile->stacks->len);
    for (uint32_t number = 1; number < profile->stacks->len; number++) {
        const struct profile_stack *stack = profile_stack(profile, number);
        stacks[number] = stacks[stack->caller] || locations[stack->location];
    }
    for (uint32_t number = 1; number < profile->samples->len; number++)
        if (stacks[profile_sample(profile, number)->stack] == drops)
            leave_out(profile_sample(profile, number));
}

static const struct filter filters[] = {
    {"--process", "process", offsetof(struct slice, processes), list_processes, filter_processes,
     .has_ids = true},
    {"--thread", "thread", offsetof(struct slice, threads), list_threads, filter_threads,
     .has_ids = true},
    {"--focus", "function", offsetof(struct slice, focus), list_functions, filter_stacks,
     .drops = false},
    {"--ignore", "function", offsetof(struct slice, ignore), list_functions, filter_stacks,
     .drops = true},
};

static void describe(GString *step, const char *option, const char *value)
{
    g_string_append_printf(step, "%s%s %s", step->len ? " " : "", option, value);
}

static void describe_time(GString *step, const char *option, uint64_t time_us)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (time_us == 0)
        return;
    describe(step, option, g_ascii_formatd(digits, sizeof digits, "%.15g", time_us / 1e6));
    g_string_append_c(step, 's');
}

static bool has_samples(const struct profile *profile)
{
    for (uint32_t number = 1; number < profile->samples->len; number++)
        if (!profile_sample(profile, number)->left_out)
            return true;
    return false;
}

static bool finish_step(struct slicing *slicing, const char *step, GError **error)
{
    GString *before = slicing->description;
    if (!has_samples(slicing->profile))
        return fail(error, "%s leaves no samples%s%s", step, before->len ? " of those in " : "",
                    before->str);
    g_string_append_printf(before, "%s%s", before->len ? " " : "", step);
    return true;
}

static uint64_t longest_recording_us(const struct profile *profile)
{
    uint64_t longest_us = 0;
    for (uint32_t number = 1; number < profile->recordings->len; number++)
        longest_us = MAX(longest_us, profile_recording(profile, number)->duration_us);
    return longest_us;
}

static bool apply_range(struct slicing *slicing, const struct slice *slice, GError **error)
{
    g_autoptr(GString) step = g_string_new(NULL);
    describe_time(step, "--from", slice->from_us);
    uint64_t longest_us = longest_recording_us(slicing->profile);
    if (slice->from_us > 0 && slice->from_us >= longest_us)
        return fail(error, "%s is past the end of the recording, which lasts %s", step->str,
                    figure_us(longest_us).text);
    describe_time(step, "--to", slice->to_us);
    if (step->len == 0)
        return true;
    clip_to_range(slicing->profile, slice->from_us, slice->to_us);
    return finish_step(slicing, step->str, error);
}

static bool apply_filter(struct slicing *slicing, const struct filter *filter,
                         const struct slice *slice, GError **error)
{
    const GPtrArray *patterns = G_STRUCT_MEMBER(GPtrArray *, slice, filter->patterns_offset);
    if (!patterns || patterns->len == 0)
        return true;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    add_candidate(candidates, NULL, 0);
    filter->list(slicing->profile, candidates);
    struct choice choice = {
        filter->option, filter->noun, filter->has_ids,
        filter->drops,  candidates,   filter->list == list_functions ? slice->whole_names : NULL};
    if (!choose_by_patterns(&choice, patterns, slicing->warnings, error))
        return false;
    filter->apply(slicing->profile, (void *)candidates->data, filter->drops);
    g_autoptr(GString) step = g_string_new(NULL);
    for (unsigned index = 0; index < patterns->len; index++)
        describe(step, filter->option, patterns->pdata[index]);
    return finish_step(slicing, step->str, error);
}

static void recount(struct profile *profile)
{
    for (uint32_t number = 1; number < profile->threads->len; number++)
        profile_thread(profile, number)->left_out = true;
    profile->totals.threads = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct profile_thread *thread = profile_thread(profile, sample->thread);
        profile->totals.threads += thread->left_out && !sample->left_out && thread->tid;
        thread->left_out &= sample->left_out;
    }
    profile->totals.cpu_us = profile_weight_us(profile, &(struct selection){MODE_CPU});
}

bool profile_slice(struct profile *profile, const struct slice *slice, GPtrArray *warnings,
                   GError **error)
{
    if (!has_samples(profile)) /* each report explains that, and no option is to blame */
        return true;
    for (enum time_mode mode = 0; mode < MODE_LIMIT; mode++)
        profile->unsliced_us[mode] = profile_weight_us(profile, &(struct selection){mode});
    g_autoptr(GString) description = g_string_new(NULL);
    struct slicing slicing = {profile, description, warnings};
    if (!apply_range(&slicing, slice, error))
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(filters); index++)
        if (!apply_filter(&slicing, &filters[index], slice, error))
            return false;
    if (description->len > 0)
        recount(profile);
    profile->slice = text_pool_add(profile->texts, description->str);
    return slice->grouping == GROUP_NONE || group_samples(profile, slice->grouping, error);
}
