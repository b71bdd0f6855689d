/* Brings two profiles to the detail that both have, so that equal names mean equal code. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* Renames functions and drops inlined calls, in place. It comes before any slice, so that a pattern
 * finds the same on both sides. What a reader should know is added to notes, from g_malloc. */
void level_profiles(struct profile *const profiles[SIDE_LIMIT], const struct selection *selection,
                    GPtrArray *notes);

/* Whether a location, when called from a function of its own name, is only more of that function:
 * a piece that the compiler split off, or more code that has no name. */
bool continues_caller(const struct profile *profile, const struct profile_location *location);

/* By stack, to be freed with g_free: the weight of the samples that have it or go on from it. */
uint64_t *stack_totals_us(const struct profile *profile, const struct selection *selection);
