/* A threshold for the formats that hold whole stacks. */
#pragma once

#include "symbolize/profile/profile.h"

/* Where a call path has less than this share of the time in each of the modes, which are bits, its
 * samples end in the frame "[other]" in place of its last function. So the self and total time of
 * every path that stays are as before. Fails only for paths beyond limit_frames. */
bool prune_stacks(struct profile *profile, double threshold, unsigned modes, GError **error);
