#include "lib/arch/x86/frame_analysis.h"

#include "lib/arch/frame_search.h"
#include "lib/arch/x86/emulator.h"

enum {
    LONGEST_INSTRUCTION_BYTES = 15,
    FUNCTION_ALIGNMENT_BYTES = 16,
};

/* A jump through one fixed word, as in a PLT, goes to another function. */
static bool is_tail_call(const struct symbolic_state *state, const cs_insn *instruction)
{
    const cs_x86_op *target = instruction->detail->x86.operands;
    if (instruction->id != X86_INS_JMP || target->type != X86_OP_MEM || target->mem.index)
        return false;
    return target->mem.base == X86_REG_RIP ||
           (state->architecture->word_bytes == 4 &&
            (!target->mem.base || target->mem.base == X86_REG_EBX));
}

/* A jump through a table, as for a switch or in an interpreter, stays in its function. */
static bool jumps_to_argument(const struct symbolic_state *state, const cs_insn *instruction)
{
    if (instruction->id != X86_INS_JMP)
        return false;
    struct symbolic target = x86_operand_value(state, instruction->detail->x86.operands);
    return target.number == state->architecture->sp
               ? target.kind == SYMBOLIC_WORD && target.offset > 0
               : target.kind == SYMBOLIC_SUM && target.offset == 0;
}

/* When the first entry of a PLT jumps to the loader, two words lie on top of the return address:
 * the one that it has just pushed, and the number that the stub pushed. */
static unsigned words_for_lazy_binding(struct memory_range code, uint64_t jump)
{
    const size_t push_bytes = 6, at = jump - code.address;
    const uint8_t *push = at >= push_bytes ? code.bytes + at - push_bytes : NULL;
    return push && push[0] == 0xff && (push[1] == 0x35 || push[1] == 0xb3) ? 2 : 0;
}

/* Returns 0 if it is not known. A jump that is too far for an offset goes through a register. */
static uint64_t jump_target(const struct symbolic_state *state, const struct decoder *decoder)
{
    if (!decoder_in_group(decoder, CS_GRP_JUMP) &&
        !decoder_in_group(decoder, CS_GRP_BRANCH_RELATIVE))
        return 0;
    struct symbolic target = x86_operand_value(state, decoder->instruction->detail->x86.operands);
    return target.kind == SYMBOLIC_CONSTANT ? target.offset : 0;
}

static bool is_outside_body(const cs_insn *instruction)
{
    unsigned id = instruction->id;
    const cs_x86_op *operand = instruction->detail->x86.operands;
    return id == X86_INS_ENDBR64 || id == X86_INS_ENDBR32 ||
           (id == X86_INS_PUSH && operand->type == X86_OP_REG && operand->reg == X86_REG_RBP) ||
           (id == X86_INS_NOP &&
            (instruction->address + instruction->size) % FUNCTION_ALIGNMENT_BYTES == 0);
}

/* 32-bit code learns its address from a function that is only `mov (%esp), REGISTER; ret`, and
 * counts on it to keep the other registers. */
static bool run_address_thunk(struct symbolic_state *state, struct memory_range code,
                              const cs_insn *instruction)
{
    const cs_x86_op *target = instruction->detail->x86.operands;
    uint8_t bytes[4];
    if (state->architecture->word_bytes != 4 || instruction->id != X86_INS_CALL ||
        target->type != X86_OP_IMM || !memory_range_read(&code, target->imm, bytes, sizeof bytes))
        return false;
    if (bytes[0] != 0x8b || (bytes[1] & 0xc7) != 4 || bytes[2] != 0x24 || bytes[3] != 0xc3)
        return false;
    state->registers[bytes[1] >> 3] = SYMBOLIC_NONE;
    return true;
}

static struct frame_exit describe_exit(const struct symbolic_state *state, struct memory_range code,
                                       const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    uint64_t word_bytes = state->architecture->word_bytes;
    bool returns = instruction->id == X86_INS_RET;
    unsigned words = returns ? 0 : words_for_lazy_binding(code, instruction->address);
    struct symbolic slot =
        symbolic_plus(state->registers[state->architecture->sp], words * word_bytes);
    uint64_t popped = returns && detail->op_count > 0 ? detail->operands[0].imm : 0;
    return (struct frame_exit){symbolic_load(state, slot),
                               symbolic_plus(slot, word_bytes + popped)};
}

static struct emulated_step run(void *context, struct memory_range code, uint64_t address,
                                struct symbolic_state *state)
{
    struct decoder *decoder = context;
    const cs_insn *instruction = decoder->instruction;
    struct memory_range rest = memory_range_from(code, address);
    if (!decoder_read(decoder, &rest))
        return (struct emulated_step){.kind = STEP_FAILS};
    unsigned id = instruction->id;
    if (id == X86_INS_INT3 || id == X86_INS_UD2 || id == X86_INS_HLT)
        return (struct emulated_step){.kind = STEP_FAILS};
    if (id == X86_INS_RET || is_tail_call(state, instruction))
        return (struct emulated_step){STEP_EXIT, .exit = describe_exit(state, code, instruction)};
    struct emulated_step step = {
        .kind = id == X86_INS_CALL  ? STEP_CALL
                : id == X86_INS_JMP ? STEP_JUMP
                                    : STEP_NEXT,
        .bytes = instruction->size,
        .target = jump_target(state, decoder),
        .goes_to_argument = jumps_to_argument(state, instruction),
        .is_outside_body = is_outside_body(instruction),
    };
    if (!run_address_thunk(state, code, instruction))
        x86_emulate(state, decoder);
    return step;
}

static bool has_bytes(struct memory_range code, uint64_t address, const char *bytes)
{
    struct memory_range rest = memory_range_from(code, address);
    return rest.length >= strlen(bytes) && memcmp(rest.bytes, bytes, strlen(bytes)) == 0;
}

/* An aligned address after a return or after padding, with a push or a subtraction from %rsp. */
static bool is_set_apart(struct memory_range code, uint64_t address)
{
    static const char *const starts[] = {
        "\x53",     "\x55",         "\x41\x54",     "\x41\x55",         "\x41\x56",
        "\x41\x57", "\x48\x83\xec", "\x48\x81\xec", "\x48\x8d\x64\x24", "\x48\x8d\xa4\x24"};
    static const uint8_t ends[] = {0x00, 0x90, 0xc3, 0xcc};
    uint8_t before = 0;
    memory_range_read(&code, address - 1, &before, sizeof before);
    if (address % FUNCTION_ALIGNMENT_BYTES != 0 || !memchr(ends, before, sizeof ends))
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(starts); index++)
        if (has_bytes(code, address, starts[index]))
            return true;
    return false;
}

/* `push %rbp`, and the first byte of an instruction that may go on with the frame. */
static bool saves_frame_pointer(struct memory_range code, uint64_t address)
{
    return has_bytes(code, address, "\x55\x48") || has_bytes(code, address, "\x55\x41") ||
           has_bytes(code, address, "\x55\x53");
}

static enum entry_sign judge_entry(struct memory_range code, uint64_t address)
{
    if (is_set_apart(code, address))
        return ENTRY_LIKELY;
    return saves_frame_pointer(code, address) ? ENTRY_IF_FRAMED : ENTRY_UNLIKELY;
}

bool x86_analyze_frame(const struct architecture *architecture, const struct frame_query *query,
                       struct frame_layout *frame)
{
    struct decoder decoder;
    if (!decoder_init(&decoder, architecture, NULL))
        return false;
    struct emulator emulator = {&decoder, LONGEST_INSTRUCTION_BYTES, run,
                                architecture->word_bytes == 8 ? judge_entry : NULL};
    bool found = frame_search(architecture, &emulator, query, frame);
    decoder_deinit(&decoder);
    return found;
}
