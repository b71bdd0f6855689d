/* The file systems in a process's mount table. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The set of the devices of those whose type begins so, numbered as in struct maps_entry. NULL if
 * the table cannot be read. */
GHashTable *mounts_list_devices(pid_t tid, const char *type);
