/* Whether the recordings of a comparison cover whole runs of a program, or windows of time. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

struct run_summary {
    const struct compared_run *first_window; /* NULL if there is none */
    const struct compared_run *first_whole;  /* the same */
    const struct compared_run *shortest;
    const struct compared_run *longest;
    uint64_t scaled_to_us; /* the length that all are scaled to, or 0 */
};

/* Of both sides together. */
struct run_summary summarize_runs(const struct comparison *comparison);

/* Lists the runs of both sides. If all are windows, it scales them to the length of the first. */
void list_runs(struct comparison *comparison, uint64_t to_us);
