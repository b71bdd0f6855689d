/* A system call as the kernel receives it: a number, and arguments in registers and in memory. */
#pragma once

#include <stdint.h>
#include <string.h>

enum {
    CALL_ARGUMENT_COUNT = 6,
    CALL_MEMORY_BYTES = 128,
};

struct raw_call {
    int64_t number;
    uint64_t arguments[CALL_ARGUMENT_COUNT];
};

/* Where a thread is, in relation to an instruction that makes a system call. */
enum call_place {
    PLACE_ELSEWHERE,
    PLACE_AT_CALL,
    PLACE_AFTER_CALL,
};

/* Arguments that must lie in the thread's memory. They are collected here, and then written to an
 * unused part of its stack, at address. */
struct call_memory {
    uint64_t address;
    uint8_t bytes[CALL_MEMORY_BYTES];
    size_t used;
};

/* Returns the address that the bytes will have in the thread. They must fit. */
static inline uint64_t call_memory_add(struct call_memory *memory, const void *bytes, size_t length)
{
    memcpy(memory->bytes + memory->used, bytes, length);
    memory->used += length;
    return memory->address + memory->used - length;
}
