/* What the formats for other tools have in common. */
#pragma once

#include "symbolize/output/formats.h"

/* Fails if that size is beyond limit_output_bytes. `what` names the output, as "pprof file" does.
 */
bool export_fits(const struct profile *profile, const char *what, uint64_t bytes, GError **error);

/* Whether a sample counts in any mode, as one that a slice leaves out does not. */
bool has_any_weight(const struct profile_sample *sample);

/* Whether a frame's line is in the file that defines its function, however units spell its path. */
bool is_in_own_file(const struct profile *profile, const struct profile_frame *frame);

/* The command of the first process, or else "stopframe". */
const char *export_title(const struct profile *profile);

/* When the earliest recording began. */
uint64_t export_start_unix_us(const struct profile *profile);

/* The time between ticks that a recording asked for, and at least 1. */
uint64_t export_interval_us(const struct profile *profile, uint32_t recording);
