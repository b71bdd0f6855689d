/* What `stopframe record` tells the user at the end. */
#pragma once

#include "cli/record_options.h"
#include "tally.h"

/* What the user must know, even with --quiet: the command's fate, and why a result is empty. */
void record_summary_warn(const struct record_options *options, const struct sampler_status *status,
                         const struct tally *tally);

void record_summary_print(const struct record_options *options, const struct tally *tally,
                          uint64_t file_bytes);
