/* Whether the recordings of a comparison cover whole runs of a program, or windows of time. */
#pragma once

#include "symbolize/diff/comparison.h"

/* Its recording ended while the target went on. */
static inline bool is_window(const struct compared_run *run)
{
    return run->recording->cut_off || run->recording->end_reason != END_TARGET_EXITED;
}

struct run_census {
    const struct compared_run *first_window; /* NULL if there is none */
    const struct compared_run *first_whole;  /* the same */
    const struct compared_run *shortest;
    const struct compared_run *longest;
};

/* Of both sides together. */
struct run_census count_runs(const struct comparison *comparison);

/* Lists the runs of both sides. If all are windows and `scale` is set, it scales them to the length
 * of the first. Adds notes on what a reader should make of their ends. */
void list_runs(struct comparison *comparison, bool scale);
