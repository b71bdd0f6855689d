/* Bytes of a target, together with the address that they have there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct memory_range {
    uint64_t address;
    const uint8_t *bytes;
    size_t length;
};

/* The part from address to the end. It is empty if the range does not hold that address. */
static inline struct memory_range memory_range_from(struct memory_range range, uint64_t address)
{
    uint64_t offset = address - range.address;
    if (offset >= range.length)
        return (struct memory_range){0};
    return (struct memory_range){address, range.bytes + offset, range.length - offset};
}

/* Returns false, and copies nothing, unless the range holds all of the bytes. */
static inline bool memory_range_read(const struct memory_range *range, uint64_t address,
                                     void *value, size_t bytes)
{
    uint64_t offset = address - range->address;
    if (offset >= range->length || bytes > range->length - offset)
        return false;
    memcpy(value, range->bytes + offset, bytes);
    return true;
}
