/* Compares two profiles: lists their runs, matches their functions, and weighs the changes. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

struct comparison_request {
    const struct profile *profiles[SIDE_LIMIT]; /* must outlive the comparison */
    struct selection selection;
    /* With one run a side, a change of up to this share of the old time is noise. */
    double assumed_spread;
    struct lost_detail lost; /* must outlive the comparison */
    uint64_t to_us;          /* where a slice has ended the recordings; 0 if it has not */
};

/* Fails only for a tree beyond limit_frames. */
struct comparison *comparison_create(const struct comparison_request *request, GError **error);

/* Accepts NULL. */
void comparison_destroy(struct comparison *comparison);
