#include "lib/arch/x86/resolver.h"

enum {
    MAX_STEPS = 4096,
    RESULT = 0,
    FIRST_CALLEE_SAVED = 9,
    REGISTER_COUNT = 15,
};

/* Each row has the parts of one register. */
static const x86_reg registers[REGISTER_COUNT][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
};

/* A point on a path through the function. A value that is not known is 0. */
struct state {
    uint64_t pc;
    uint64_t just_pushed;                /* by a call of the next instruction */
    uint64_t values[REGISTER_COUNT + 1]; /* the last is written for any other register */
};

static unsigned row_of(unsigned name)
{
    for (unsigned row = 0; name != X86_REG_INVALID && row < REGISTER_COUNT; row++)
        for (size_t part = 0; part < G_N_ELEMENTS(registers[row]); part++)
            if (registers[row][part] == name)
                return row;
    return REGISTER_COUNT;
}

static uint64_t sum_with(const struct state *state, unsigned name, int64_t offset)
{
    unsigned row = row_of(name);
    uint64_t value = name == X86_REG_RIP    ? state->pc
                     : row < REGISTER_COUNT ? state->values[row]
                                            : 0;
    return value ? value + offset : 0;
}

static bool is_conditional_move(const cs_insn *instruction)
{
    return g_str_has_prefix(instruction->mnemonic, "cmov");
}

/* What the instruction writes to its first operand. */
static uint64_t value_written(const struct state *state, const cs_insn *instruction)
{
    const cs_x86_op *to = instruction->detail->x86.operands, *from = to + 1;
    if (instruction->id == X86_INS_POP)
        return state->just_pushed;
    if (instruction->id == X86_INS_LEA && from->mem.index == X86_REG_INVALID)
        return sum_with(state, from->mem.base, from->mem.disp);
    if (instruction->id == X86_INS_ADD && from->type == X86_OP_IMM)
        return sum_with(state, to->reg, from->imm);
    if (instruction->id != X86_INS_MOV && !is_conditional_move(instruction))
        return 0;
    return from->type == X86_OP_REG   ? sum_with(state, from->reg, 0)
           : from->type == X86_OP_IMM ? (uint64_t)from->imm
                                      : 0;
}

static void write_registers(const struct decoder *decoder, struct state *state)
{
    const cs_x86 *detail = &decoder->instruction->detail->x86;
    const cs_x86_op *to = detail->operands;
    bool is_address = detail->op_count > 0 && to->type == X86_OP_REG && to->size >= 4;
    uint64_t value = is_address ? value_written(state, decoder->instruction) : 0;
    cs_regs read, written;
    uint8_t read_count, written_count = 0;
    cs_regs_access(decoder->capstone, decoder->instruction, read, &read_count, written,
                   &written_count);
    while (written_count > 0)
        state->values[row_of(written[--written_count])] = 0;
    if (value)
        state->values[row_of(to->reg)] = to->size == 4 ? (uint32_t)value : value;
    state->just_pushed = 0;
}

/* 32-bit code learns its own address from a call: of the next instruction, or of a function that is
 * only `mov (%esp), %reg; ret`. */
static void follow_call(struct decoder *decoder, struct memory_range callee, struct state *state)
{
    const cs_x86_op *to = decoder->instruction->detail->x86.operands, *from = to + 1;
    if (callee.address == state->pc)
        state->just_pushed = state->pc;
    else if (decoder_read(decoder, &callee) && decoder->instruction->id == X86_INS_MOV &&
             to->type == X86_OP_REG && from->type == X86_OP_MEM && from->mem.base == X86_REG_ESP &&
             from->mem.disp == 0)
        state->values[row_of(to->reg)] = state->pc;
    else
        memset(state->values, 0, FIRST_CALLEE_SAVED * sizeof *state->values);
}

/* Adds the states that can follow the instruction that was just read. */
static void add_successors(struct decoder *decoder, struct memory_range segment, struct state state,
                           GArray *pending)
{
    const cs_insn *instruction = decoder->instruction;
    const cs_x86_op *operand = instruction->detail->x86.operands;
    uint64_t target = operand->type == X86_OP_IMM ? operand->imm : 0;
    state.pc += instruction->size;
    if (decoder_in_group(decoder, CS_GRP_CALL)) {
        follow_call(decoder, memory_range_from(segment, target), &state);
    } else if (decoder_in_group(decoder, CS_GRP_JUMP)) {
        if (instruction->id != X86_INS_JMP)
            g_array_append_val(pending, state);
        state.pc = target;
    } else {
        if (is_conditional_move(instruction))
            g_array_append_val(pending, state);
        write_registers(decoder, &state);
    }
    g_array_append_val(pending, state);
}

void x86_resolver_results(struct decoder *decoder, struct memory_range segment, uint64_t start,
                          uint64_t end, GArray *results)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct state));
    g_array_append_vals(pending, &(struct state){.pc = start}, 1);
    for (unsigned step = 0; step < MIN(pending->len, MAX_STEPS); step++) {
        struct state state = g_array_index(pending, struct state, step);
        struct memory_range code = memory_range_from(segment, state.pc);
        if (state.pc < start || state.pc >= end ||
            !g_hash_table_add(seen, g_bytes_new(&state, sizeof state)) ||
            !decoder_read(decoder, &code) || decoder->instruction->id == X86_INS_UD2)
            continue;
        if (decoder->instruction->id != X86_INS_RET)
            add_successors(decoder, segment, state, pending);
        else if (state.values[RESULT])
            g_array_append_val(results, state.values[RESULT]);
    }
}
