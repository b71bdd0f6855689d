#include "lib/arch/aarch64/encoding.h"

static uint64_t relative(uint32_t word, uint64_t address, unsigned lowest, unsigned bits)
{
    return address + a64_signed_field(word, lowest, bits) * AARCH64_INSTRUCTION_BYTES;
}

struct a64_flow a64_flow(uint32_t word, uint64_t address)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return (struct a64_flow){word >> 31 ? A64_CALL : A64_JUMP,
                                 .target = relative(word, address, 0, 26)};
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return (struct a64_flow){A64_BRANCH, .target = relative(word, address, 5, 19)};
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return (struct a64_flow){A64_BRANCH, .target = relative(word, address, 5, 14)};
    /* br, blr and ret, also in the forms that authenticate the address */
    if ((word & 0xfedff000) == 0xd61f0000)
        return (struct a64_flow){a64_field(word, 21, 1) ? A64_CALL : A64_JUMP, .is_indirect = true};
    if ((word & 0xfffff000) == 0xd65f0000)
        return (struct a64_flow){A64_RETURN, .is_indirect = true};
    bool traps = word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000 ||
                 (word & 0xffe0001f) == 0xd4400000; /* udf, brk, hlt */
    return (struct a64_flow){.kind = traps ? A64_TRAP : A64_NEXT};
}

static struct a64_access access_pair(uint32_t word)
{
    enum {
        AFTER = 1,
        BEFORE = 3,
    };
    unsigned size = word >> 30, indexing = a64_field(word, 23, 2);
    bool is_vector = a64_field(word, 26, 1), loads = a64_field(word, 22, 1);
    unsigned bytes = is_vector ? 4U << size : size == 2 || (size == 1 && !loads) ? 8 : 4;
    bool sets_tag = !is_vector && size == 1 && !loads; /* stgp counts in pairs */
    int64_t offset = a64_signed_field(word, 15, 7) * (bytes << sets_tag);
    return (struct a64_access){bytes,
                               loads,
                               is_vector ? 0 : 2,
                               {a64_rd(word), a64_field(word, 10, 5)},
                               indexing == AFTER ? 0 : offset,
                               indexing == AFTER || indexing == BEFORE ? offset : 0};
}

static struct a64_access access_one(uint32_t word)
{
    enum {
        AFTER = 1,
        BEFORE = 3,
    };
    unsigned size = word >> 30, operation = a64_field(word, 22, 2);
    bool is_vector = a64_field(word, 26, 1), prefetches = size == 3 && operation == 2;
    struct a64_access access = {.bytes = is_vector && operation >= 2 ? 16 : 1U << size,
                                .loads = is_vector ? operation & 1 : operation != 0,
                                .count = !is_vector && !prefetches,
                                .registers = {a64_rd(word)}};
    if (a64_field(word, 24, 1)) {
        access.offset = (int64_t)a64_field(word, 10, 12) * access.bytes;
        return access;
    }
    unsigned indexing = a64_field(word, 10, 2);
    int64_t offset = a64_signed_field(word, 12, 9);
    access.offset = indexing == AFTER ? 0 : offset;
    access.increment = indexing == AFTER || indexing == BEFORE ? offset : 0;
    return access;
}

struct a64_access a64_access(uint32_t word)
{
    if ((word & 0x3a000000) == 0x28000000)
        return access_pair(word);
    if ((word & 0x3b000000) == 0x39000000 || (word & 0x3b200000) == 0x38000000)
        return access_one(word);
    return (struct a64_access){0};
}
