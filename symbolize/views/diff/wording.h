/* How every format speaks of a comparison. Results that are not const are freed with g_free. */
#pragma once

#include "lib/base/figure.h"
#include "symbolize/analysis/diff/comparison.h"

/* "+12.3%", of the old time. Nothing before is "new", and nothing after is "gone". */
struct figure figure_growth(const struct change *change);

/* As figure_us, for a mean. */
struct figure figure_mean(double time_us);

/* "grew", "shrank" or "noise", which are also the values in csv and json. */
const char *change_word(const struct change *change);

/* "the old side (a.rec and 2 more)" */
char *name_side(const struct profile *profile, enum side side);

/* "CPU time grew from 1.00 s to 1.50 s (+50.0%)" */
char *describe_total(const struct comparison *comparison);

/* Its files, samples and command. */
char *describe_side(const struct comparison *comparison, enum side side);

/* How large the noise of the total is, and what it rests on. */
char *describe_noise(const struct comparison *comparison);
