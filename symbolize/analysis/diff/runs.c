#include "symbolize/analysis/diff/runs.h"

#include "lib/base/figure.h"

/* Windows that differ by less are scaled without a word. */
static const double NOTABLE_LENGTH_RATIO = 1.02;

struct run_census count_runs(const struct comparison *comparison)
{
    const struct compared_run *first = compared_run(comparison, SIDE_OLD, 0);
    struct run_census census = {.shortest = first, .longest = first};
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        for (unsigned index = 0; index < comparison->sides[side].runs->len; index++) {
            const struct compared_run *run = compared_run(comparison, side, index);
            const struct compared_run **first_of_kind =
                run->is_window ? &census.first_window : &census.first_whole;
            *first_of_kind = *first_of_kind ?: run;
            if (run->recording->duration_us < census.shortest->recording->duration_us)
                census.shortest = run;
            if (run->recording->duration_us > census.longest->recording->duration_us)
                census.longest = run;
        }
    return census;
}

static void scale_windows(struct comparison *comparison, const struct run_census *census)
{
    uint64_t length_us = census->first_window->recording->duration_us;
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        for (unsigned index = 0; index < comparison->sides[side].runs->len; index++) {
            struct compared_run *run = compared_run(comparison, side, index);
            run->scale = (double)length_us / run->recording->duration_us;
        }
    uint64_t shortest_us = census->shortest->recording->duration_us;
    uint64_t longest_us = census->longest->recording->duration_us;
    if (longest_us > NOTABLE_LENGTH_RATIO * shortest_us)
        g_ptr_array_add(comparison->notes,
                        g_strdup_printf("The recordings last from %s to %s, so their times are "
                                        "scaled to a length of %s.",
                                        figure_us(shortest_us).text, figure_us(longest_us).text,
                                        figure_us(length_us).text));
}

static bool ends_early(const struct profile_recording *recording, uint64_t to_us)
{
    return recording->cut_off || recording->is_damaged ||
           recording->end_reason != END_TARGET_EXITED ||
           (to_us && recording->skipped_us + recording->duration_us >= to_us);
}

void list_runs(struct comparison *comparison, uint64_t to_us)
{
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        const struct profile *profile = comparison->sides[side].profile;
        for (uint32_t number = 1; number < profile->recordings->len; number++) {
            const struct profile_recording *recording = profile_recording(profile, number);
            struct compared_run run = {recording, ends_early(recording, to_us), .scale = 1};
            g_array_append_val(comparison->sides[side].runs, run);
        }
    }
    struct run_census census = count_runs(comparison);
    if (census.first_window && census.first_whole) {
        g_ptr_array_add(comparison->notes,
                        g_strdup_printf("%s ends before its target did and %s does not, so their "
                                        "times are not those of the same work.",
                                        census.first_window->recording->title,
                                        census.first_whole->recording->title));
    } else if (census.first_window) {
        g_ptr_array_add(comparison->notes,
                        g_strdup("The recordings end before their targets did. They show how a "
                                 "stretch of time was spent, and not what a piece of work cost."));
        if (census.shortest->recording->duration_us)
            scale_windows(comparison, &census);
    }
}
