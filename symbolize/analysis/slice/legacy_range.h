/* Cuts the weights of a recording without accounts, as format 1 is, down to a range of time. Such a
 * recording must give the same figures for ever, so nothing here is to be improved. */
#pragma once

#include "symbolize/analysis/slice/span.h"
#include "symbolize/profile/profile.h"

/* Takes a thread's samples in order. `running` is that thread's own, and starts as zeros. */
void clip_legacy_weights(const struct profile *profile, struct profile_sample *sample,
                         struct span range, struct span *running);
