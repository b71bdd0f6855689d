/* A large module's file stays mapped here, which keeps its mount busy. That is allowed only while
 * the process through whose mounts it was opened, its holder, maps it too. */
#pragma once

#include "sampler/target/modules/address_space.h"

/* Whether the process still maps the files that are held in its name. */
bool held_files_are_mapped(const struct address_space *space);

/* Releases the files that none of the spaces, which are the table's values, maps. One that its
 * holder no longer maps is opened anew through a process that does. */
void held_files_release(struct catalog *catalog, GHashTable *spaces);
