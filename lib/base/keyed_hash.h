/* A hash function with a random key, so that a crafted file cannot cause collisions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t keyed_hash(const void *bytes, size_t length);
