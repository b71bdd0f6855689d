/* Recognizes compressed files and archives, which may hold a recording but are not one. */
#pragma once

#include <stdint.h>

#include "lib/base/failure.h"

/* Takes the first bytes of a file. Fails if it is such a file, and says how to unpack it. */
bool check_not_archive(const char *title, const uint8_t *bytes, size_t length, GError **error);
