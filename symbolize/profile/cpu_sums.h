/* Keeps a timeline small however long `record` runs. It weighs the older samples, adds their CPU
 * time to a sum for each stack, and forgets them, as it does threads and processes that have ended.
 *
 * The sums are an array of uint64_t, by the stacks of the timeline's profile. */
#pragma once

#include "symbolize/profile/timeline.h"

/* Moves the older samples into the sums, and compacts the timeline. */
void cpu_sums_take(GArray *sums, struct timeline *timeline);

/* Returns the sums for the copier's profile, which gets a limited number of stacks for them. The
 * heaviest stay whole. The others are cut down to the frame that their time counts for, and only
 * the heaviest of those frames are kept. */
GArray *cpu_sums_copy(const GArray *sums, struct row_copier *copier);
