/* The values of a thread's general registers, numbered as in DWARF. Some may be unknown. */
#pragma once

#include <stdint.h>

enum {
    REGISTER_LIMIT = 33
};

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct registers {
    uint64_t known; /* a REGISTER_BIT for each value that is valid */
    uint64_t value[REGISTER_LIMIT];
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}
