/* Reads the consecutive parts of a rotated run as the one recording that they were cut from. */
#pragma once

#include "lib/record/reader.h"

/* A recording, or such parts. */
struct series {
    GPtrArray *paths; /* in order */
    unsigned next;    /* the first that has not been read */
};

/* Sorts paths, which ends with NULL, into an array of struct series. Each is where the first of its
 * paths was. What is not a regular file is left unread, and so stays alone. */
GArray *series_gather(const char *const *paths);

/* As recording_read, for the next part and all that go on from it. That may leave some: a part that
 * was cut off or is damaged has no sequel. Damage adds a text from g_malloc to warnings. */
bool series_read(struct series *series, struct record_sink sink, struct recording_extent *extent,
                 GPtrArray *warnings, GError **error);
