/* Takes the same slice of both sides. */
#pragma once

#include "slice.h"
#include "symbolize/analysis/diff/comparison.h"

/* As profile_slice, with the side named in errors and warnings. Groups go by names, since ids
 * differ from run to run. */
bool slice_sides(struct profile *const profiles[SIDE_LIMIT], const struct slice *slice,
                 GPtrArray *warnings, GError **error);

/* For messages: "a.rec and 2 more", and "the old side (a.rec and 2 more)". Free them with g_free.
 */
char *name_recordings(const struct profile *profile);
char *name_side(const struct profile *profile, enum side side);
