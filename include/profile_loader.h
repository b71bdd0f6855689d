/* Turns recordings into the one profile that every report reads.
 *
 * Part of symbolize/profile/. */
#pragma once

#include "lib/base/failure.h"
#include "lib/elf/search/file_search.h"

struct profile;

/* Which time a report counts. */
enum time_mode {
    MODE_CPU,
    MODE_WALL,
    MODE_WAIT,
    MODE_LIMIT,
};

/* It ends with NULL. */
extern const char *const time_mode_names[];

/* Which samples a report is about, and what they weigh. */
struct selection {
    enum time_mode mode;
};

/* Reads and merges the recordings at paths, which ends with NULL, and names their code. What the
 * user should know about them is added to warnings, as texts from g_malloc. */
struct profile *profile_load(const char *const *paths, const struct file_search *search,
                             GPtrArray *warnings, GError **error);

/* Accepts NULL. */
void profile_destroy(struct profile *profile);
