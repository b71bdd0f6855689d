/* Claims the file that a recording goes to. */
#pragma once

#include "failure.h"

/* Returns a descriptor that the caller closes, or -1. See recording_writer_create for the rules.
 * A regular file stays locked while the descriptor is open. */
int output_file_open(const char *path, GError **error);
