/* Tries files in a child process first, so that the caller does not hang on a dead mount.
 *
 * Part of sampler/target/watchdog/. */
#pragma once

#include <stdint.h>

#include "lib/base/failure.h"

/* For a file that is likely to answer at once. */
#define FILE_PROBE_TIMEOUT_NS INT64_C(2000000000)

/* Calls `touch` in a child, with no descriptors. Fails, naming the file, if that sleeps for
 * timeout_ns without waking, or is asleep when SIGINT or SIGTERM comes: the code is then EINTR. If
 * no child can be started, it passes. */
bool file_probe(void (*touch)(const void *context), const void *context, int64_t timeout_ns,
                GError **error);

/* For `touch`: looks the path up, and reads the start of a regular file. Messages call the file
 * title. */
void file_probe_touch(const char *path, const char *title);
