/* The fields and the commonest forms of A64 instructions, each of which is one little-endian word.
 * The analyses decode these themselves, since Capstone 4 lacks all that came after ARMv8.0. */
#pragma once

#include "lib/arch/aarch64/registers.h"
#include "lib/arch/architecture.h"

#define A64_NOP UINT32_C(0xd503201f)

enum {
    A64_ZERO = 31,      /* in a field that cannot name the stack pointer */
    A64_PAGE_BITS = 12, /* that adrp counts in, whatever the size of a page is */
    A64_SCRATCH_0 = 16, /* the two registers that a linker's stubs may change */
    A64_SCRATCH_1 = 17,
};

/* Returns 0, which is an undefined instruction, if the code does not hold that address. */
static inline uint32_t a64_at(struct memory_range code, uint64_t address)
{
    uint32_t word = 0;
    if (address % sizeof word == 0)
        memory_range_read(&code, address, &word, sizeof word);
    return GUINT32_FROM_LE(word);
}

static inline unsigned a64_field(uint32_t word, unsigned lowest, unsigned bits)
{
    return word >> lowest & ((1U << bits) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, unsigned lowest, unsigned bits)
{
    int64_t sign = INT64_C(1) << (bits - 1);
    return (a64_field(word, lowest, bits) ^ sign) - sign;
}

// clang-format off
/* The register that is written, loaded or stored, the first source or base, and the second. */
static inline unsigned a64_rd(uint32_t word) { return a64_field(word, 0, 5); }
static inline unsigned a64_rn(uint32_t word) { return a64_field(word, 5, 5); }
static inline unsigned a64_rm(uint32_t word) { return a64_field(word, 16, 5); }

static inline bool a64_is_adr(uint32_t word) { return (word & 0x9f000000) == 0x10000000; }
static inline bool a64_is_adrp(uint32_t word) { return (word & 0x9f000000) == 0x90000000; }
/* add xd, xn, #immediate, and ldr xt, [xn, #offset] */
static inline bool a64_is_add(uint32_t word) { return (word & 0xff800000) == 0x91000000; }
static inline bool a64_is_load(uint32_t word) { return (word & 0xffc00000) == 0xf9400000; }
/* nop, bti, paciasp, autiasp and all else that an older processor ignores */
static inline bool a64_is_hint(uint32_t word) { return (word & 0xfffff01f) == 0xd503201f; }
static inline bool a64_is_bti(uint32_t word) { return (word & 0xffffff3f) == 0xd503241f; }
/* paciasp or pacibsp */
static inline bool a64_signs_link(uint32_t word) { return (word & 0xffffffbf) == 0xd503233f; }
// clang-format on

/* The result of adr or adrp. */
static inline uint64_t a64_computed_address(uint32_t word, uint64_t address)
{
    uint64_t distance = a64_signed_field(word, 5, 19) * 4 + a64_field(word, 29, 2);
    return a64_is_adrp(word) ? ((address >> A64_PAGE_BITS) + distance) << A64_PAGE_BITS
                             : address + distance;
}

/* What add or sub has for its immediate. */
static inline int64_t a64_addend(uint32_t word)
{
    return (int64_t)a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);
}

/* Where execution goes after an instruction. */
struct a64_flow {
    enum {
        A64_NEXT,
        A64_BRANCH, /* to the target, or on to the next instruction */
        A64_JUMP,
        A64_CALL,
        A64_RETURN,
        A64_TRAP,
    } kind;
    bool is_indirect; /* it goes to the address in the register a64_rn */
    uint64_t target;  /* or 0 */
};

struct a64_flow a64_flow(uint32_t word, uint64_t address);

/* A load or a store of one or two registers, at a base register a64_rn plus a constant. */
struct a64_access {
    unsigned bytes; /* of each register; 0 if the instruction is no such access */
    bool loads;
    unsigned count; /* of general registers; 0 for vector registers and for a prefetch */
    unsigned registers[2];
    int64_t offset;    /* from the base, as it was before */
    int64_t increment; /* of the base */
};

struct a64_access a64_access(uint32_t word);
