/* Reads the rows of a report in csv. */
#pragma once

#include "tests/bench/harness/benchmark.h"

struct csv {
    const char *rest;
    GPtrArray *keys;
    GPtrArray *fields; /* of the current row */
};

/* Runs `stopframe report` on a file with these options, for all rows. */
struct csv csv_report(const char *path, const char *const *options);

/* Moves to the first row, or the next. False after the last. */
bool csv_next(struct csv *csv);

/* NULL, or not a number, if there is no such column. */
const char *csv_text(const struct csv *csv, const char *key);
double csv_value(const struct csv *csv, const char *key);
