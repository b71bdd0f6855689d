/* Whether the recordings of a comparison cover whole runs of a program, or windows of time. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

static inline uint32_t recording_of_sample(const struct profile *profile,
                                           const struct profile_sample *sample)
{
    return profile_process(profile, profile_thread(profile, sample->thread)->process)->recording;
}

struct run_census {
    const struct compared_run *first_window; /* NULL if there is none */
    const struct compared_run *first_whole;  /* the same */
    const struct compared_run *shortest;
    const struct compared_run *longest;
};

/* Of both sides together. */
struct run_census count_runs(const struct comparison *comparison);

/* Lists the runs of both sides. If all are windows, it scales them to the length
 * of the first. Adds notes on what a reader should make of their ends. */
void list_runs(struct comparison *comparison, uint64_t to_us);
