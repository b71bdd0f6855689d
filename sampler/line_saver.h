/* Saves the lines and inlined calls of sampled addresses in the recording, so that a report has
 * them though the binary is gone by then. It decides when each module's are read. */
#pragma once

#include "sampler/definitions.h"

struct line_saver;

/* Both must outlive it. */
struct line_saver *line_saver_create(struct module_cache *modules, struct definitions *definitions);
void line_saver_destroy(struct line_saver *saver);

/* Records what has been read, and starts on more if that is due. It never waits. */
void line_saver_poll(struct line_saver *saver);

/* Call it before the files that are not in the set `kept` are released, which for a deleted one
 * cannot be undone. */
void line_saver_secure_deleted(struct line_saver *saver, GHashTable *kept);

/* At the end of the recording. It reads what is left, and waits a limited time for that. */
void line_saver_finish(struct line_saver *saver);

/* In place of that, for a recording whose binaries a report may not find. It reads the lines of all
 * modules, and waits for as long as the reader lives. */
void line_saver_save_all(struct line_saver *saver);

/* The CPU time of the readings that have ended since the last call. */
uint64_t line_saver_take_cpu_us(struct line_saver *saver);
