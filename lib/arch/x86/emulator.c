#include "lib/arch/x86/emulator.h"

enum {
    GENERAL_REGISTERS = 16
};

/* The rows are in DWARF's order for x86-64. Each names a whole register and then its parts. */
static const struct {
    x86_reg names[5];
    int narrow_number; /* for i386 */
} register_names[GENERAL_REGISTERS] = {
    {{X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH}, 0},
    {{X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH}, 2},
    {{X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH}, 1},
    {{X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH}, 3},
    {{X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL}, 6},
    {{X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL}, 7},
    {{X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL}, 5},
    {{X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL}, 4},
    {{X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B}, -1},
    {{X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B}, -1},
    {{X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B}, -1},
    {{X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B}, -1},
    {{X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B}, -1},
    {{X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B}, -1},
    {{X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B}, -1},
    {{X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B}, -1},
};

/* The DWARF number of the general register that name is part of, or -1. */
static int number_of(const struct symbolic_state *state, unsigned name)
{
    for (int number = 0; name != X86_REG_INVALID && number < GENERAL_REGISTERS; number++)
        for (size_t part = 0; part < G_N_ELEMENTS(register_names->names); part++)
            if (register_names[number].names[part] == name)
                return state->architecture->word_bytes == 8 ? number
                                                            : register_names[number].narrow_number;
    return -1;
}

static struct symbolic address_of(const struct symbolic_state *state, const x86_op_mem *memory)
{
    int base = number_of(state, memory->base);
    bool plain = base >= 0 && memory->index == X86_REG_INVALID && !memory->segment;
    return plain ? symbolic_plus(state->registers[base], memory->disp) : SYMBOLIC_NONE;
}

struct symbolic x86_operand_value(const struct symbolic_state *state, const cs_x86_op *operand)
{
    if (operand->type == X86_OP_IMM)
        return symbolic_constant(operand->imm);
    if (operand->size != state->architecture->word_bytes)
        return SYMBOLIC_NONE;
    if (operand->type == X86_OP_MEM)
        return symbolic_load(state, address_of(state, &operand->mem));
    int number = number_of(state, operand->reg);
    return number < 0 ? SYMBOLIC_NONE : state->registers[number];
}

static void put(struct symbolic_state *state, const cs_x86_op *operand, struct symbolic value)
{
    if (operand->size != state->architecture->word_bytes)
        value = SYMBOLIC_NONE;
    int number = operand->type == X86_OP_REG ? number_of(state, operand->reg) : -1;
    if (number >= 0)
        symbolic_set(state, number, value);
    else if (operand->type == X86_OP_MEM)
        symbolic_store(state, address_of(state, &operand->mem), value);
}

static void push(struct symbolic_state *state, struct symbolic value)
{
    struct symbolic *sp = &state->registers[state->architecture->sp];
    *sp = symbolic_plus(*sp, -(int64_t)state->architecture->word_bytes);
    symbolic_store(state, *sp, value);
}

static struct symbolic pop(struct symbolic_state *state)
{
    struct symbolic *sp = &state->registers[state->architecture->sp];
    struct symbolic value = symbolic_load(state, *sp);
    *sp = symbolic_plus(*sp, state->architecture->word_bytes);
    return value;
}

static void call(struct symbolic_state *state, const cs_insn *instruction)
{
    const cs_x86_op *target = instruction->detail->x86.operands;
    /* 32-bit code learns its own address by calling the next instruction. */
    if (target->type == X86_OP_IMM &&
        (uint64_t)target->imm == instruction->address + instruction->size)
        push(state, SYMBOLIC_NONE);
    else
        symbolic_call(state);
}

static void forget_written(struct symbolic_state *state, const struct decoder *decoder)
{
    cs_regs read, written;
    uint8_t read_count, written_count = 0;
    cs_regs_access(decoder->capstone, decoder->instruction, read, &read_count, written,
                   &written_count);
    for (unsigned index = 0; index < written_count; index++) {
        int number = number_of(state, written[index]);
        if (number >= 0)
            state->registers[number] = SYMBOLIC_NONE;
    }
}

void x86_emulate(struct symbolic_state *state, const struct decoder *decoder)
{
    const cs_insn *instruction = decoder->instruction;
    const cs_x86_op *first = instruction->detail->x86.operands, *second = first + 1;
    const struct architecture *architecture = state->architecture;
    unsigned id = instruction->id;
    if ((id == X86_INS_ADD || id == X86_INS_SUB) && second->type == X86_OP_IMM) {
        int64_t amount = (int32_t)second->imm;
        put(state, first,
            symbolic_plus(x86_operand_value(state, first), id == X86_INS_ADD ? amount : -amount));
    } else if (id == X86_INS_AND && first->type == X86_OP_REG) {
        put(state, first, SYMBOLIC_NONE);
    } else if (id == X86_INS_XCHG) {
        struct symbolic left = x86_operand_value(state, first),
                        right = x86_operand_value(state, second);
        put(state, first, right);
        put(state, second, left);
    } else if (id == X86_INS_MOV || id == X86_INS_MOVABS) {
        put(state, first, x86_operand_value(state, second));
    } else if (id == X86_INS_LEA) {
        put(state, first, address_of(state, &second->mem));
    } else if (id == X86_INS_PUSH) {
        push(state, x86_operand_value(state, first));
    } else if (id == X86_INS_POP) {
        put(state, first, pop(state));
    } else if (id == X86_INS_PUSHFQ || id == X86_INS_PUSHFD) {
        push(state, SYMBOLIC_NONE);
    } else if (id == X86_INS_POPFQ || id == X86_INS_POPFD) {
        pop(state);
    } else if (id == X86_INS_LEAVE) {
        state->registers[architecture->sp] = state->registers[architecture->fp];
        state->registers[architecture->fp] = pop(state);
    } else if (id == X86_INS_CALL) {
        call(state, instruction);
    } else {
        forget_written(state, decoder);
    }
}
