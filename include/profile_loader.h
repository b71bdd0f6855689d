/* Turns recordings into the one profile that every report reads. */
#pragma once

#include "failure.h"
#include "file_search.h"

struct profile;

/* Reads and merges the recordings at paths, which ends with NULL, and names their code. What the
 * user should know about them is added to warnings, as texts from g_malloc. */
struct profile *profile_load(const char *const *paths, const struct file_search *search,
                             GPtrArray *warnings, GError **error);

/* Accepts NULL. */
void profile_destroy(struct profile *profile);
