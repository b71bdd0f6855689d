#include "lib/arch/x86/vector_length.h"

#include <stdbool.h>
#include <string.h>

enum {
    SHORT_VEX = 0xc5,
    LONG_VEX = 0xc4,
    EVEX = 0x62,
    MAP_0F = 1,
    MAP_0F3A = 3,
    VZEROUPPER = 0x77,
};

/* The ModRM byte, and the SIB byte and the displacement that it calls for. */
static size_t operand_bytes(const uint8_t *modrm)
{
    unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
    if (mode == 3)
        return 1;
    bool has_sib = base == 4;
    bool lacks_base = (has_sib ? modrm[1] & 7 : base) == 5;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

static bool has_immediate(unsigned map, uint8_t opcode)
{
    static const uint8_t in_0f[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
    return map == MAP_0F3A || (map == MAP_0F && memchr(in_0f, opcode, sizeof in_0f));
}

size_t vector_instruction_bytes(const uint8_t *code, size_t length)
{
    uint8_t start[8] = {0};
    memcpy(start, code, length < sizeof start ? length : sizeof start);
    size_t prefix = start[0] == SHORT_VEX ? 2 : start[0] == LONG_VEX ? 3 : start[0] == EVEX ? 4 : 0;
    if (prefix == 0)
        return 0;
    unsigned map = start[0] == SHORT_VEX ? MAP_0F : start[1] & 7;
    size_t bytes = prefix + 1 + has_immediate(map, start[prefix]);
    if (map != MAP_0F || start[prefix] != VZEROUPPER)
        bytes += operand_bytes(start + prefix + 1);
    return bytes <= length ? bytes : 0;
}
