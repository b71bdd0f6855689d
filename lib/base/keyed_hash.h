/* A hash with a key that is drawn at start, so that no file can be made to collide in it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t keyed_hash(const void *bytes, size_t length);
