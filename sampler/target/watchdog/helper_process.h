/* Runs file accesses in a separate process. Once a FUSE server has read a request, not even SIGKILL
 * ends the wait for its answer, and a process with a thread in that wait cannot exit. */
#pragma once

#include <stdbool.h>

/* Calls the function in a process that shares the caller's memory, and waits for it. It has none of
 * the caller's descriptors, and cannot pass any back. Yama may deny it a target's memory. If
 * is_needed is false, or no process can be started, this is a plain call. */
void helper_process_call(bool is_needed, void (*function)(void *context), void *context);

/* Whether the path is on a FUSE file system. Asking may itself hang. */
bool path_is_on_fuse(const char *path);
