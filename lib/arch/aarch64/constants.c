#include "lib/arch/aarch64/constants.h"

#include "lib/arch/aarch64/emulator.h"
#include "lib/arch/decoder.h"

enum {
    STEP = AARCH64_INSTRUCTION_BYTES,
    MAX_RESOLVER_STEPS = 4096,
};

/* What the instruction adds to its base register, to reach memory or to make an address. */
static bool find_offset(uint32_t word, int64_t *offset)
{
    struct a64_access access = a64_access(word);
    *offset = access.bytes ? access.offset : a64_addend(word);
    return access.bytes || a64_is_add(word);
}

/* An address takes two instructions: adrp gives its page, and an add, load or store the rest. */
void aarch64_data_references(struct decoder *decoder, struct memory_range code, GArray *addresses)
{
    struct symbolic_state state;
    symbolic_init(&state, decoder->architecture);
    uint64_t pages[AARCH64_REGISTER_COUNT] = {0};
    for (uint64_t at = code.address; at - code.address < code.length; at += STEP) {
        uint32_t word = a64_at(code, at);
        struct symbolic base = state.registers[a64_rn(word)];
        uint64_t page = pages[a64_rn(word)], address = 0;
        int64_t offset;
        if (a64_is_adrp(word))
            pages[a64_rd(word)] = a64_computed_address(word, at);
        else if (a64_is_adr(word))
            address = a64_computed_address(word, at);
        else if (page && base.kind == SYMBOLIC_CONSTANT && (uint64_t)base.offset == page &&
                 find_offset(word, &offset))
            address = page + offset;
        if (address)
            g_array_append_val(addresses, address);
        a64_emulate(&state, word, at);
    }
}

/* A point on a path through a resolver. */
struct point {
    uint64_t pc;
    uint64_t known; /* a bit for each value; the others are 0, as is a library's first page */
    uint64_t values[AARCH64_SP];
};

static struct point run_on(const struct architecture *architecture, struct point point,
                           uint32_t word)
{
    struct symbolic_state state;
    symbolic_init(&state, architecture);
    for (unsigned number = 0; number < G_N_ELEMENTS(point.values); number++)
        state.registers[number] =
            point.known >> number & 1 ? symbolic_constant(point.values[number]) : SYMBOLIC_NONE;
    a64_emulate(&state, word, point.pc);
    point.known = 0;
    for (unsigned number = 0; number < G_N_ELEMENTS(point.values); number++) {
        bool is_known = state.registers[number].kind == SYMBOLIC_CONSTANT;
        point.known |= (uint64_t)is_known << number;
        point.values[number] = is_known ? state.registers[number].offset : 0;
    }
    point.pc += STEP;
    return point;
}

static uint32_t move(unsigned to, unsigned from)
{
    return UINT32_C(0xaa0003e0) | from << 16 | to;
}

static void add_point(GArray *pending, struct point point)
{
    g_array_append_val(pending, point);
}

static void add_successors(const struct architecture *architecture, GArray *pending,
                           struct point point, uint32_t word)
{
    struct a64_flow flow = a64_flow(word, point.pc);
    if ((word & 0xffe00c00) == 0x9a800000) { /* csel */
        add_point(pending, run_on(architecture, point, move(a64_rd(word), a64_rn(word))));
        word = move(a64_rd(word), a64_rm(word));
    }
    if (flow.kind != A64_JUMP && flow.kind != A64_TRAP)
        add_point(pending, run_on(architecture, point, word));
    point.pc = flow.target;
    if (flow.kind == A64_JUMP || flow.kind == A64_BRANCH)
        add_point(pending, point);
}

void aarch64_resolver_results(struct decoder *decoder, struct memory_range segment, uint64_t start,
                              uint64_t end, GArray *results)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct point));
    add_point(pending, (struct point){.pc = start});
    for (unsigned step = 0; step < MIN(pending->len, MAX_RESOLVER_STEPS); step++) {
        struct point point = g_array_index(pending, struct point, step);
        uint32_t word = a64_at(segment, point.pc);
        if (point.pc < start || point.pc >= end ||
            !g_hash_table_add(seen, g_bytes_new(&point, sizeof point)))
            continue;
        if (a64_flow(word, point.pc).kind != A64_RETURN)
            add_successors(decoder->architecture, pending, point, word);
        else if (point.values[AARCH64_X0])
            g_array_append_val(results, point.values[AARCH64_X0]);
    }
}
