/* Keeps what top has sampled, so that it can be saved at a key press.
 *
 * Records go to a temporary file that has no name. Saving is done by a process of its own, which is
 * forked before the sampler takes away the right to replace files, and which lets sampling go on
 * while it copies. */
#pragma once

#include "lib/record/writer/writer.h"

enum {
    SAVER_MAX_MIB = 256
};

struct saver;

/* Call it before sampler_start, with the ending signals blocked. Saves will go to path. */
struct saver *saver_create(const char *path, GError **error);

/* Waits for a save that has begun. Returns what saver_outcome has not yet given, or NULL. */
char *saver_destroy(struct saver *saver);

/* Takes no more once the temporary file has reached its limit. */
void saver_add(struct saver *saver, const struct record *record);

/* Does nothing while a save is under way. */
void saver_begin(struct saver *saver);

/* How a save went, worded as a message, once it is over; otherwise NULL. Free it with g_free. */
char *saver_outcome(struct saver *saver);
