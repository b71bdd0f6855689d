/* Chooses the threads that a tick surveys, so that thousands of sleepers cost little. */
#pragma once

#include "sampler/tracer/kin.h"

/* Surveys every thread that may have run, old or new, and appends to `runners` those that need a
 * stop. Beside very many sleepers, one that wakes or is born may be noticed some ticks late. */
void census_take(struct roster *roster, struct kin *kin, const struct sampler_options *options,
                 GPtrArray *runners);
