/* The last step in loading a profile. */
#pragma once

#include "symbolize/profile/profile.h"

/* Gives frames and functions to every location that a sample has on its stack. Adds a warning for
 * files that are no longer the ones recorded. */
bool profile_name_code(struct profile *profile, const struct file_search *search,
                       GPtrArray *warnings, GError **error);
