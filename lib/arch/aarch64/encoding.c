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
