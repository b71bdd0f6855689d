/* Cuts a profile down to a range of time. */
#pragma once

#include "symbolize/profile/profile.h"

/* Both count from the start of each recording, and to_us is 0 for its end. Samples and holds
 * that cross an end keep the part within. Those outside go, but a sample that carries some of the
 * range's accounts stays, with no duration. Ranges that meet add up exactly. */
void clip_to_range(struct profile *profile, uint64_t from_us, uint64_t to_us);
