/* Reads the descriptions of types in the memory of a process of Go 1.17 or later. */
#pragma once

#include "sampler/target/memory.h"
#include <stdbool.h>
#include <stdint.h>

struct go_types {
    struct memory memory;
    unsigned word_bytes;
    unsigned offset_shift; /* before Go 1.19 the lowest bit of a field's offset is a flag */
};

/* A type, or a field of that type. */
struct go_member {
    uint64_t type; /* the address of its description; 0 if there is no such member */
    uint64_t offset;
    uint64_t bytes;
};

/* Follows a path such as "sched.sp" from a structure. The type may be any address. */
struct go_member go_types_find_member(const struct go_types *types, uint64_t type,
                                      const char *path);

/* The type that a pointer's type points to, or 0. */
uint64_t go_types_follow_pointer(const struct go_types *types, uint64_t type);
