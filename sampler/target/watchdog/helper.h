/* Once a FUSE server has read a request, not even SIGKILL ends the wait for its answer. A process
 * with a thread in that wait cannot exit. So such calls are made by a process of their own. */
#pragma once

#include <stdbool.h>

/* Calls the function in a process that shares the caller's memory, and waits for it. It has none of
 * the caller's descriptors, and leaves none. Yama may keep it from a target's memory. Where no
 * process can be started, or unless is_needed, this is a plain call. */
void helper_call(bool is_needed, void (*function)(void *context), void *context);

/* Whether the path is on a FUSE file system. Asking may itself hang. */
bool helper_is_needed_for(const char *path);
