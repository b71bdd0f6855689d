/* Which packages of Debian or Ubuntu hold the debug info for installed files. */
#pragma once

#include <glib.h>

/* A table from each of the absolute paths that a package owns to the name of its debug package.
 * It is empty on a system without dpkg. */
GHashTable *packages_find_debug(const GPtrArray *paths);

/* For an owner as dpkg names it, such as "libc6:amd64". Free it with g_free. */
char *packages_debug_name(const char *owner);
