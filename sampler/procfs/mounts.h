/* The file systems in this process's mount table. */
#pragma once

#include <glib.h>

/* The set of their devices, numbered as in struct maps_entry. NULL if the table cannot be read. */
GHashTable *mounts_list_devices(void);
