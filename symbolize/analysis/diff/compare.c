#include "symbolize/analysis/diff/compare.h"

#include "lib/base/row_index.h"
#include "symbolize/analysis/diff/common_detail.h"
#include "symbolize/analysis/diff/comparison.h"
#include "symbolize/analysis/diff/matching.h"
#include "symbolize/analysis/diff/weighing.h"

struct comparison *comparison_create(struct profile *const profiles[SIDE_LIMIT],
                                     const struct selection *selection)
{
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .selection = *selection,
        .sides = {{.profile = profiles[SIDE_OLD]}, {.profile = profiles[SIDE_NEW]}},
        .functions = rows_create(sizeof(struct compared_function)),
        .nodes = rows_create(sizeof(struct compared_node)),
    };
    *compared_function(comparison, 0) = (struct compared_function){.name = "", .module = ""};
    reduce_to_common_detail(profiles, selection, comparison->lost);
    return comparison;
}

static void add_run(struct comparison *comparison, const struct profile_recording *recording,
                    uint64_t to_us)
{
    bool is_window = recording->cut_off || recording->is_damaged ||
                     recording->end_reason != END_TARGET_EXITED ||
                     (to_us && recording->skipped_us + recording->duration_us >= to_us);
    struct compared_run *run = &comparison->runs[comparison->run_count++];
    *run = (struct compared_run){recording, is_window, .scale = 1};
    const struct compared_run **first =
        is_window ? &comparison->first_window : &comparison->first_whole;
    *first = *first ?: run;
    if (!comparison->shortest || recording->duration_us < comparison->shortest->duration_us)
        comparison->shortest = recording;
    if (!comparison->longest || recording->duration_us > comparison->longest->duration_us)
        comparison->longest = recording;
}

/* If all runs are windows, they are scaled to the length of the first. */
static void list_runs(struct comparison *comparison, uint64_t to_us)
{
    struct compared_side *sides = comparison->sides;
    comparison->runs = g_new0(struct compared_run, sides[SIDE_OLD].profile->recordings->len +
                                                       sides[SIDE_NEW].profile->recordings->len);
    for (struct compared_side *side = sides; side < sides + SIDE_LIMIT; side++) {
        side->runs = comparison->runs + comparison->run_count;
        while (side->run_count + 1 < side->profile->recordings->len)
            add_run(comparison, profile_recording(side->profile, ++side->run_count), to_us);
    }
    if (comparison->first_whole || !comparison->shortest->duration_us)
        return;
    comparison->scaled_to_us = comparison->runs[0].recording->duration_us;
    for (unsigned index = 0; index < comparison->run_count; index++)
        comparison->runs[index].scale =
            (double)comparison->scaled_to_us / comparison->runs[index].recording->duration_us;
}

bool comparison_measure(struct comparison *comparison, uint64_t to_us, double assumed_spread,
                        GError **error)
{
    list_runs(comparison, to_us);
    if (!match_sides(comparison, error))
        return false;
    weigh_sides(comparison, assumed_spread);
    return true;
}

void comparison_destroy(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        g_free(comparison->sides[side].stack_nodes);
    for (enum detail detail = 0; detail < DETAIL_LIMIT; detail++)
        g_ptr_array_unref(comparison->lost[detail]);
    g_free(comparison->runs);
    g_array_unref(comparison->functions);
    g_array_unref(comparison->nodes);
    g_free(comparison);
}
