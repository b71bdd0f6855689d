#include "lib/arch/aarch64/emulator.h"

struct symbolic a64_value(const struct symbolic_state *state, unsigned number)
{
    return number == A64_ZERO ? symbolic_constant(0) : state->registers[number];
}

static void put(struct symbolic_state *state, unsigned number, struct symbolic value)
{
    if (number != A64_ZERO)
        state->registers[number] = value;
}

static void forget(struct symbolic_state *state, unsigned number)
{
    put(state, number, SYMBOLIC_NONE);
}

/* An instruction on 32 bits clears the upper half. may_be_sp tells what register 31 stands for. */
static void put_result(struct symbolic_state *state, uint32_t word, bool may_be_sp,
                       struct symbolic value)
{
    if (!(word >> 31))
        value = value.kind == SYMBOLIC_CONSTANT ? symbolic_constant((uint32_t)value.offset)
                                                : SYMBOLIC_NONE;
    if (may_be_sp)
        symbolic_set(state, a64_rd(word), value);
    else
        put(state, a64_rd(word), value);
}

static bool sets_flags(uint32_t word)
{
    return a64_field(word, 29, 1);
}

static struct symbolic add_or_subtract(uint32_t word, struct symbolic left, uint64_t right)
{
    return symbolic_plus(left, a64_field(word, 30, 1) ? -right : right);
}

/* movn, movz or movk */
static struct symbolic move_wide(const struct symbolic_state *state, uint32_t word)
{
    unsigned shift = 16 * a64_field(word, 21, 2), operation = a64_field(word, 29, 2);
    uint64_t bits = (uint64_t)a64_field(word, 5, 16) << shift;
    struct symbolic old = a64_value(state, a64_rd(word));
    if (operation != 3)
        return symbolic_constant(operation == 0 ? ~bits : bits);
    return old.kind == SYMBOLIC_CONSTANT
               ? symbolic_constant((old.offset & ~(UINT64_C(0xffff) << shift)) | bits)
               : SYMBOLIC_NONE;
}

static void compute_with_immediate(struct symbolic_state *state, uint32_t word, uint64_t address)
{
    enum {
        ADD = 2,
        ADD_WITH_TAG,
        LOGICAL,
        MOVE_WIDE,
    };
    unsigned group = a64_field(word, 23, 3);
    if (group < ADD)
        put(state, a64_rd(word), symbolic_constant(a64_computed_address(word, address)));
    else if (group == ADD)
        put_result(state, word, !sets_flags(word),
                   add_or_subtract(word, state->registers[a64_rn(word)], a64_addend(word)));
    else if (group == MOVE_WIDE)
        put_result(state, word, false, move_wide(state, word));
    else
        put_result(state, word, group == LOGICAL && a64_field(word, 29, 2) != 3, SYMBOLIC_NONE);
}

/* The form of add and sub that can name the stack pointer. A loop that probes a large frame ends
 * when that equals the register which it is compared with, so the comparison stands for the loop.
 */
static void add_extended(struct symbolic_state *state, uint32_t word)
{
    struct symbolic left = state->registers[a64_rn(word)], right = a64_value(state, a64_rm(word));
    bool is_whole = a64_field(word, 13, 2) == 3; /* uxtx or sxtx */
    if (sets_flags(word) && a64_rn(word) == AARCH64_SP && a64_rd(word) == A64_ZERO &&
        left.kind == SYMBOLIC_SUM && symbolic_counts_from(right, left.number) &&
        right.offset < left.offset)
        state->registers[AARCH64_SP] = right;
    put_result(state, word, !sets_flags(word),
               is_whole && right.kind == SYMBOLIC_CONSTANT
                   ? add_or_subtract(word, left, (uint64_t)right.offset << a64_field(word, 10, 3))
                   : SYMBOLIC_NONE);
}

static void compute_with_registers(struct symbolic_state *state, uint32_t word)
{
    struct symbolic left = a64_value(state, a64_rn(word)), right = a64_value(state, a64_rm(word));
    bool only_sets_flags = (word & 0x3fe00000) == 0x3a400000 || /* ccmp, ccmn; rmif, setf */
                           ((word & 0x3fe00000) == 0x3a000000 && a64_field(word, 10, 6));
    bool signs = (word & 0xffff8000) == 0xdac10000; /* pacia, autia, xpaci and their like */
    if ((word & 0x1f200000) == 0x0b200000)
        add_extended(state, word);
    else if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov */
        put_result(state, word, false, right);
    else if ((word & 0x1fe0fc00) == 0x0b000000 && right.kind == SYMBOLIC_CONSTANT)
        put_result(state, word, false, add_or_subtract(word, left, right.offset));
    else if (!only_sets_flags && !signs)
        forget(state, a64_rd(word));
}

static void move_base(struct symbolic_state *state, uint32_t word, struct symbolic base,
                      int64_t increment)
{
    if (increment)
        symbolic_set(state, a64_rn(word), symbolic_plus(base, increment));
}

static void run_access(struct symbolic_state *state, uint32_t word, struct a64_access access)
{
    struct symbolic base = state->registers[a64_rn(word)];
    bool is_word = access.bytes == sizeof(uint64_t);
    for (unsigned index = 0; index < access.count; index++) {
        struct symbolic address =
            symbolic_plus(base, access.offset + (int64_t)index * access.bytes);
        unsigned number = access.registers[index];
        if (access.loads)
            put(state, number, is_word ? symbolic_load(state, address) : SYMBOLIC_NONE);
        else
            symbolic_store(state, address, is_word ? a64_value(state, number) : SYMBOLIC_NONE);
    }
    move_base(state, word, base, access.increment);
}

/* ldxr, stxr, ldar, stlr and cas, with their forms for pairs */
static void run_exclusive(struct symbolic_state *state, uint32_t word)
{
    bool is_ordered = a64_field(word, 23, 1), loads = a64_field(word, 22, 1);
    bool is_pair = a64_field(word, 21, 1), compares = is_pair && (is_ordered || !(word >> 31));
    if (compares || (!loads && !is_ordered))
        forget(state, a64_rm(word));
    if (compares && !is_ordered)
        forget(state, a64_rm(word) | 1);
    if (loads && !compares)
        forget(state, a64_rd(word));
    if (loads && !compares && is_pair)
        forget(state, a64_field(word, 10, 5));
}

/* ld1 to ld4 and st1 to st4, in the forms that move their base */
static void run_vector_list(struct symbolic_state *state, uint32_t word)
{
    static const uint8_t counts[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    if (a64_field(word, 24, 1) || a64_rm(word) != A64_ZERO)
        symbolic_set(state, a64_rn(word), SYMBOLIC_NONE);
    else
        move_base(state, word, state->registers[a64_rn(word)],
                  counts[a64_field(word, 12, 4)] * (INT64_C(8) << a64_field(word, 30, 1)));
}

/* Of the rest, only what a load does to a general register matters. */
static bool loads_register(uint32_t word)
{
    unsigned size = word >> 30, operation = a64_field(word, 22, 2);
    if (a64_field(word, 26, 1))
        return false;
    if ((word & 0x3b000000) == 0x18000000) /* from a literal */
        return size != 3;
    if ((word & 0x3b200c00) == 0x38200800) /* with a register for an offset */
        return operation != 0 && !(size == 3 && operation == 2);
    return (word & 0x3b200000) == 0x38200000 || operation != 0; /* atomics and ldraa; ldapur */
}

static void load_or_store(struct symbolic_state *state, uint32_t word)
{
    struct a64_access access = a64_access(word);
    if (access.bytes)
        run_access(state, word, access);
    else if ((word & 0x3f000000) == 0x08000000)
        run_exclusive(state, word);
    else if ((word & 0xbe800000) == 0x0c800000)
        run_vector_list(state, word);
    else if ((word & 0xff200400) == 0xd9200400) /* stg and its like, if they move their base */
        move_base(state, word, state->registers[a64_rn(word)], 16 * a64_signed_field(word, 12, 9));
    else if (loads_register(word))
        forget(state, a64_rd(word));
}

static void run_system_or_branch(struct symbolic_state *state, uint32_t word)
{
    if (a64_flow(word, 0).kind == A64_CALL)
        symbolic_call(state);
    else if ((word & 0xffe0001f) == 0xd4000001) /* svc */
        forget(state, AARCH64_X0);
    else if ((word & 0xffe00000) == 0xd5200000) /* mrs, sysl */
        forget(state, a64_rd(word));
}

/* Of floating-point, Neon and SVE instructions, few have a general register for their result. */
static void run_vector(struct symbolic_state *state, uint32_t word)
{
    unsigned conversion = a64_field(word, 16, 3);
    bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
    if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl */
        symbolic_set(state, a64_rd(word), SYMBOLIC_NONE);
    else if ((converts && conversion != 2 && conversion != 3 && conversion != 7) ||
             (word & 0xbfe0ec00) == 0x0e002c00 || /* smov, umov */
             (word & 0xfffff800) == 0x04bf5000 || /* rdvl */
             (word & 0xff20e000) == 0x0420e000)   /* cntb, incb and their like */
        forget(state, a64_rd(word));
}

void a64_emulate(struct symbolic_state *state, uint32_t word, uint64_t address)
{
    if ((word & 0x1c000000) == 0x10000000)
        compute_with_immediate(state, word, address);
    else if ((word & 0x1c000000) == 0x14000000)
        run_system_or_branch(state, word);
    else if ((word & 0x0a000000) == 0x08000000)
        load_or_store(state, word);
    else if ((word & 0x0e000000) == 0x0a000000)
        compute_with_registers(state, word);
    else
        run_vector(state, word);
}
