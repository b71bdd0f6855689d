/* Made-up runs of one busy thread, and the tables that `stopframe diff` makes of them. */
#pragma once

#include "tests/support/synthetic.h"

/* Samples at 100 Hz, as in "main;parse=30 main;emit=10": so many, one after the other. */
void add_run_samples(struct synthetic *recording, const char *script);

/* A whole recording of that. */
void record_run(const char *path, const char *script);

/* One that a time limit ended. */
void record_window(const char *path, const char *script);

/* With its lines ended as patterns expect. */
const char *without_returns(const char *csv);

/* A field of csv that has no commas in its texts, in the first row that has this text as a field.
 */
const char *csv_field(const char *csv, const char *row, const char *key);
double csv_number(const char *csv, const char *row, const char *key);

#define diff_expecting(status, ...) run_expecting(status, STOPFRAME, "diff", __VA_ARGS__)
#define diff_text(...) diff_expecting(0, __VA_ARGS__)->output
#define diff_csv(...) without_returns(diff_text("--format", "csv", __VA_ARGS__))
