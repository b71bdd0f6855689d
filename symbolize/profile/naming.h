/* Names a profile's code, from the recorded symbols and from the binaries and their debug info. */
#pragma once

#include "symbolize/profile/profile.h"

/* Gives frames and functions to every location that a sample has on its stack. Adds a warning for
 * files that are no longer the ones recorded. */
bool profile_name_code(struct profile *profile, const struct file_search *search,
                       GPtrArray *warnings, GError **error);

/* Call it before that where only the hottest functions are wanted. The C library's time counts for
 * its callers, so its debug info, which is large, is left unread unless it has time without one. */
void profile_skip_runtime_files(struct profile *profile);
