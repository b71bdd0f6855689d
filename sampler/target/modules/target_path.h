/* Looks up paths that a target controls. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

/* An O_PATH descriptor of the regular file at path, as seen from the directory root, or -1. No link
 * leads out of root, the last component is not a link, and no FIFO or device is opened. */
int target_path_find(const char *root, const char *path, struct stat *status);

/* The same, from the root directory of a thread. */
int target_path_find_for(pid_t tid, const char *path, struct stat *status);

/* A path that opens the very file that was found. Free it with g_free. */
char *target_path_reopening(int found);
