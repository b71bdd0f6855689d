/* The executable mappings in the text of a maps file. */
#pragma once

#include <glib.h>

#include "sampler/target/memory.h"
#include "sampler/target/modules/code_entry.h"

/* Returns an array of struct code_entry, sorted by address and with no overlaps. It cuts the text
 * into lines, which the paths point into. text may be NULL. It reads the memory of the thread only
 * for code that is not mapped from a file of its own. */
GArray *code_maps_parse(char *text, struct memory memory);

/* The path of a mapped file as the process knows it, or else a name in brackets. Free it with
 * g_free. */
char *maps_entry_path(const struct maps_entry *entry);
