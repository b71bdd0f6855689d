/* Takes the same slice of both sides. */
#pragma once

#include "slice.h"
#include "symbolize/analysis/diff/comparison.h"

/* As profile_slice, with the side named in errors and warnings. Groups go by names, since ids
 * differ from run to run. */
bool slice_sides(struct profile *const profiles[SIDE_LIMIT], const struct slice *slice,
                 GPtrArray *warnings, GError **error);
