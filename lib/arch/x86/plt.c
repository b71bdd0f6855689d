#include "lib/arch/x86/plt.h"

#include <elf.h>

enum {
    MAX_STUB_BYTES = 32,
    OPERAND_BYTES = 4,
    LAZY_TAIL_BYTES = 10, /* a push and a jump */
};

/* Steps over an instruction if it starts with opcode. */
static bool accept(const uint8_t **next, const char *opcode, size_t operand_bytes)
{
    bool matches = memcmp(*next, opcode, strlen(opcode)) == 0;
    *next += matches ? strlen(opcode) + operand_bytes : 0;
    return matches;
}

static uint32_t operand_before(const uint8_t *next)
{
    uint32_t operand;
    memcpy(&operand, next - sizeof operand, sizeof operand);
    return GUINT32_FROM_LE(operand);
}

/* 64-bit code pushes the index of the relocation, and 32-bit code pushes its offset. */
static struct plt_stub lazy_stub(bool is_64_bit, uint32_t pushed)
{
    uint32_t step = is_64_bit ? 1 : sizeof(Elf32_Rel);
    return (struct plt_stub){pushed % step == 0 ? STUB_BY_RELOCATION : STUB_NONE, pushed / step,
                             X86_USUAL_STUB_BYTES};
}

struct plt_stub x86_decode_stub(const struct architecture *architecture, struct memory_range code,
                                uint64_t got)
{
    bool is_64_bit = architecture->word_bytes == 8;
    uint8_t start[MAX_STUB_BYTES] = {0};
    const uint8_t *next = memcpy(start, code.bytes, MIN(sizeof start, code.length));
    bool has_endbr = accept(&next, is_64_bit ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 0);
    if (has_endbr && accept(&next, "\x68", OPERAND_BYTES)) /* push: the lazy half of a stub */
        return lazy_stub(is_64_bit, operand_before(next));
    accept(&next, is_64_bit ? "\x41\xbb" : "\xb9", OPERAND_BYTES); /* mold's mov */
    accept(&next, "\xf2", 0);                                      /* bnd */
    uint64_t slot;
    if (accept(&next, "\xff\x25", OPERAND_BYTES)) /* jmp *slot(%rip), or jmp *slot */
        slot = is_64_bit ? code.address + (next - start) + (int32_t)operand_before(next)
                         : operand_before(next);
    else if (!is_64_bit && accept(&next, "\xff\xa3", OPERAND_BYTES)) /* jmp *slot(%ebx) */
        slot = (uint32_t)(got + operand_before(next));
    else
        return (struct plt_stub){.kind = STUB_NONE};
    accept(&next, "\x68", LAZY_TAIL_BYTES - 1);
    unsigned bytes = next - start;
    return (struct plt_stub){STUB_BY_SLOT, slot, bytes + -bytes % X86_STUB_ALIGNMENT_BYTES};
}
