/* A system call as the kernel receives it: a number, and arguments in registers and in memory. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "sampler/target/procfs/text.h"

enum {
    LOAN_BYTES = 128,
};

struct raw_call {
    int64_t number;
    uint64_t arguments[CALL_ARGUMENT_COUNT];
};

/* Arguments that must lie in the thread's memory. They are collected here, and then written to an
 * unused part of its stack, at address. */
struct loan {
    uint64_t address;
    uint8_t bytes[LOAN_BYTES];
    size_t used;
};

/* Returns the address that the bytes will have in the thread. They must fit. */
static inline uint64_t lend(struct loan *loan, const void *bytes, size_t length)
{
    memcpy(loan->bytes + loan->used, bytes, length);
    loan->used += length;
    return loan->address + loan->used - length;
}
