/* Keeps what top has sampled, so that it can be saved at a key press.
 *
 * Records go to a temporary file that has no name. Saving is done by a process of its own, which is
 * forked before the sampler takes away the right to replace files, and which lets sampling go on
 * while it copies. */
#pragma once

#include "lib/record/writer.h"

enum {
    KEEPER_MAX_MIB = 256
};

struct keeper;

/* Call it before sampler_start, with the ending signals blocked. Saves will go to path. */
struct keeper *keeper_create(const char *path, GError **error);

/* Waits for a save that has begun. Returns what keeper_outcome has not yet given, or NULL. */
char *keeper_destroy(struct keeper *keeper);

/* Takes no more once the temporary file has reached its limit. */
void keeper_add(struct keeper *keeper, const struct record *record);

/* Does nothing while a save is under way. */
void keeper_begin_save(struct keeper *keeper);

/* How a save went, worded as a message, once it is over; otherwise NULL. Free it with g_free. */
char *keeper_outcome(struct keeper *keeper);
