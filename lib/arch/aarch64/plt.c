#include "lib/arch/aarch64/plt.h"

#include "lib/arch/aarch64/encoding.h"

#define PUSH_X16_AND_LINK UINT32_C(0xa9bf7bf0)

enum {
    MAX_STUB_BYTES = 24,
    STEP = AARCH64_INSTRUCTION_BYTES,
};

static bool is_scratch(unsigned number)
{
    return number == A64_SCRATCH_0 || number == A64_SCRATCH_1;
}

static bool jumps_through_scratch(uint32_t word)
{
    struct a64_flow flow = a64_flow(word, 0);
    return flow.kind == A64_JUMP && flow.is_indirect && is_scratch(a64_rn(word));
}

/* Every linker writes `adrp x16, slot; ldr x17, [x16, slot]`, and after that `br x17`. There may be
 * a bti before, an add and an autia1716 between, and padding after. */
struct plt_stub aarch64_decode_stub(const struct architecture *architecture G_GNUC_UNUSED,
                                    struct memory_range code, uint64_t got G_GNUC_UNUSED)
{
    uint64_t page_at = code.address + (a64_is_bti(a64_at(code, code.address)) ? STEP : 0);
    uint32_t page = a64_at(code, page_at), load = a64_at(code, page_at + STEP);
    uint64_t next = page_at + STEP + STEP;
    next += a64_is_add(a64_at(code, next)) ? STEP : 0;
    next += a64_is_hint(a64_at(code, next)) ? STEP : 0;
    if (!a64_is_adrp(page) || !a64_is_load(load) || a64_rn(load) != a64_rd(page) ||
        !jumps_through_scratch(a64_at(code, next)))
        return (struct plt_stub){.kind = STUB_NONE};
    do
        next += STEP;
    while (next - code.address < MAX_STUB_BYTES && a64_at(code, next) == A64_NOP);
    return (struct plt_stub){STUB_BY_SLOT,
                             a64_computed_address(page, page_at) + a64_access(load).offset,
                             next - code.address};
}

static bool is_literal_load(uint32_t word)
{
    return (word & 0xff000000) == 0x58000000;
}

/* A stub starts from an address that counts from its own, and works only on x16 and x17. A jump
 * table may use those too, but it loads with an index. */
bool aarch64_ends_stub(struct memory_range code, uint64_t address, unsigned *pushed_bytes)
{
    if (!jumps_through_scratch(a64_at(code, address)))
        return false;
    for (uint64_t at = address - STEP; address - at < MAX_STUB_BYTES; at -= STEP) {
        uint32_t word = a64_at(code, at);
        if (a64_is_hint(word))
            continue;
        if (!is_scratch(a64_rd(word)))
            return false;
        if (a64_is_adrp(word) || is_literal_load(word)) {
            /* The first entry of a PLT passes two words to the loader. */
            *pushed_bytes = a64_at(code, at - STEP) == PUSH_X16_AND_LINK ? 2 * sizeof(uint64_t) : 0;
            return true;
        }
        bool adds_registers = (word & 0xffe0fc00) == 0x8b000000;
        if (!a64_is_add(word) && !a64_is_load(word) && !a64_is_adr(word) && !adds_registers)
            return false;
    }
    return false;
}
