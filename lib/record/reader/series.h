/* Reads the consecutive parts of a rotated run as the one recording that they were cut from. */
#pragma once

#include "lib/record/reader/reader.h"

/* The consecutive parts of one run, or a single recording. */
struct series {
    GPtrArray *paths; /* in order */
    unsigned next;    /* the first that has not been read */
};

/* Groups paths, which ends with NULL, into an array of struct series, in the order of each one's
 * first path. A path that is not a regular file is not read, and so forms a series of its own. */
GArray *series_gather(const char *const *paths);

/* As recording_read, for the next part and those that continue it. It stops after a part that is
 * cut off or damaged, so parts may remain. Damage adds a text from g_malloc to warnings. */
bool series_read(struct series *series, struct record_sink sink, struct recording_extent *extent,
                 GPtrArray *warnings, GError **error);
