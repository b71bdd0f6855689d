/* Compares the profiles of two builds or workloads, judges the change, and writes it.
 *
 * Part of symbolize/output/. */
#pragma once

#include "gate_result.h"
#include "report.h"
#include "slice.h"

struct diff_options {
    /* Its format is an index into diff_format_names. Its view, depth and function are not used. */
    struct report_options report;
    const struct slice *slice;
    bool gated;
    double growth_limit; /* of the gate, as a share of the old time */
};

struct diff;

/* The list ends with NULL, and its first is the default. */
const char *const *diff_format_names(void);

/* Changes both profiles, which must outlive the result, as must the options. Fails if a side has no
 * time to compare. What the user should know is added to warnings, as texts from g_malloc. */
struct diff *diff_create(struct profile *old_profile, struct profile *new_profile,
                         const struct diff_options *options, GPtrArray *warnings, GError **error);

/* Accepts NULL. */
void diff_destroy(struct diff *diff);

/* It belongs to the diff. Without a gate, everything passes. */
const struct gate_result *diff_gate_result(const struct diff *diff);

/* Keeps the contract of report_write. */
bool diff_write(const struct diff *diff, FILE *stream, GPtrArray *warnings, GError **error);
