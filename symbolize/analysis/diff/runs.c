#include "symbolize/analysis/diff/runs.h"

struct run_summary summarize_runs(const struct comparison *comparison)
{
    const struct compared_run *first = compared_run(comparison, SIDE_OLD, 0);
    struct run_summary summary = {.shortest = first, .longest = first};
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        for (unsigned index = 0; index < comparison->sides[side].runs->len; index++) {
            const struct compared_run *run = compared_run(comparison, side, index);
            const struct compared_run **first_of_kind =
                run->is_window ? &summary.first_window : &summary.first_whole;
            *first_of_kind = *first_of_kind ?: run;
            if (run->recording->duration_us < summary.shortest->recording->duration_us)
                summary.shortest = run;
            if (run->recording->duration_us > summary.longest->recording->duration_us)
                summary.longest = run;
        }
    if (!summary.first_whole && summary.shortest->recording->duration_us)
        summary.scaled_to_us = first->recording->duration_us;
    return summary;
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
    uint64_t length_us = summarize_runs(comparison).scaled_to_us;
    for (enum side side = 0; length_us && side < SIDE_LIMIT; side++)
        for (unsigned index = 0; index < comparison->sides[side].runs->len; index++) {
            struct compared_run *run = compared_run(comparison, side, index);
            run->scale = (double)length_us / run->recording->duration_us;
        }
}
