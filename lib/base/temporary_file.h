/* A hidden file that replaces another one when it is complete. */
#pragma once

#include <stdbool.h>

/* Creates it in the folder of path. Returns a descriptor for writing, or -1 with errno set. After
 * success, exactly one of the next two must succeed on *temporary_path, which frees it. */
int temporary_file_create(const char *path, int mode, char **temporary_path);
bool temporary_file_rename(char **temporary_path, const char *path);

/* Accepts a pointer to NULL. */
void temporary_file_remove(char **temporary_path);

/* Removes the newest such file, for a process that must exit at once. Safe in a signal handler. */
void temporary_file_remove_last(void);
