/* Tells a file that may hold a recording, but has to be unpacked first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct packing {
    const char *kind; /* as in "FILE is ..." */
    const char *command;
    size_t magic_offset;
    const char *magic;
};

/* By the first bytes of a file. NULL if it is of no known kind. */
const struct packing *packing_of(const uint8_t *bytes, size_t length);
