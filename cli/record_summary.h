/* What `stopframe record` tells the user at the end. */
#pragma once

#include "cli/record_options.h"
#include "profile_builder.h"

/* What the user must know, even with --quiet: the command's fate, and why a result is empty.
 * `closed` tells that the recording was over before the sampler was. */
void record_summary_warn(const struct record_options *options, const struct sampler_status *status,
                         const struct profile_builder *builder, bool closed);

/* The part of that that top and dump also print: disturbed calls, and processes left out. */
void record_summary_warn_of_shortfall(const struct sampler_shortfall *shortfall,
                                      const struct sampling_totals *totals, const char *advice);

/* The closing lines. Call it after sampler_destroy. */
void record_summary_print(const struct record_options *options, struct profile_builder *builder,
                          struct store_status stored);

/* Shows the command that reports on a recording, or on those of all ranks. Each of the options has
 * a space before it. */
void record_summary_suggest(const char *output, const char *pattern, const char *report_options);
