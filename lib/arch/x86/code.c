#include "lib/arch/x86/code.h"

#include <capstone.h>
#include <string.h>

/* Compilers give a function one fixed frame below its frame pointer, and move the stack pointer
 * further only for the arguments of a call, within the run of code that leads to it. So one pass in
 * address order finds the depth anywhere, if it returns to the fixed frame at each jump. */
struct frame_scan {
    unsigned word_bytes;
    enum {
        BEFORE_FRAME,
        IN_PROLOGUE,
        IN_BODY,
    } phase;
    int64_t depth;
    int64_t fixed_depth;
    int64_t probe_loop_depth; /* where a stack-probing loop will end, or 0 */
    bool dynamic;
};

static bool is_sp(x86_reg name)
{
    return name == X86_REG_RSP || name == X86_REG_ESP;
}

static bool is_fp(x86_reg name)
{
    return name == X86_REG_RBP || name == X86_REG_EBP;
}

static x86_reg operand_register(const cs_x86 *detail, unsigned index)
{
    bool is_register = index < detail->op_count && detail->operands[index].type == X86_OP_REG;
    return is_register ? detail->operands[index].reg : X86_REG_INVALID;
}

static void scan_sp_write(struct frame_scan *scan, const cs_insn *instruction)
{
    const cs_x86_op *source = &instruction->detail->x86.operands[1];
    bool immediate = source->type == X86_OP_IMM;
    bool lea = instruction->id == X86_INS_LEA && source->mem.index == X86_REG_INVALID;
    if (instruction->id == X86_INS_SUB && immediate)
        scan->depth += (int32_t)source->imm;
    else if (instruction->id == X86_INS_ADD && immediate)
        scan->depth -= (int32_t)source->imm;
    else if (lea && is_sp(source->mem.base))
        scan->depth -= source->mem.disp;
    else if (lea && is_fp(source->mem.base))
        scan->depth = -source->mem.disp;
    else if (instruction->id == X86_INS_MOV &&
             is_fp(operand_register(&instruction->detail->x86, 1)))
        scan->depth = 0;
    else if (instruction->id != X86_INS_CMP)
        scan->dynamic = true;
}

static void scan_jump(struct frame_scan *scan)
{
    if (scan->probe_loop_depth) {
        scan->depth = scan->probe_loop_depth;
    } else if (scan->phase == IN_PROLOGUE) {
        scan->phase = IN_BODY;
        scan->fixed_depth = scan->depth;
    } else {
        scan->depth = scan->fixed_depth;
    }
    scan->probe_loop_depth = 0;
}

/* -fstack-clash-protection allocates a large frame in a loop that ends at r11. */
static bool starts_probe_loop(const struct frame_scan *scan, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    return scan->phase == IN_PROLOGUE && instruction->id == X86_INS_LEA &&
           operand_register(detail, 0) == X86_REG_R11 && is_sp(detail->operands[1].mem.base) &&
           detail->operands[1].mem.disp < 0;
}

static void scan_instruction(struct frame_scan *scan, csh decoder, const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    if (scan->phase == BEFORE_FRAME) {
        if (instruction->id == X86_INS_MOV && is_fp(operand_register(detail, 0)) &&
            is_sp(operand_register(detail, 1)))
            scan->phase = IN_PROLOGUE;
    } else if (instruction->id == X86_INS_PUSH) {
        scan->depth += scan->word_bytes;
    } else if (instruction->id == X86_INS_POP) {
        scan->depth -= scan->word_bytes;
    } else if (is_sp(operand_register(detail, 0))) {
        scan_sp_write(scan, instruction);
    } else if (starts_probe_loop(scan, instruction)) {
        scan->probe_loop_depth = scan->depth - detail->operands[1].mem.disp;
    } else if (instruction->id == X86_INS_RET || cs_insn_group(decoder, instruction, CS_GRP_JUMP)) {
        scan_jump(scan);
    }
}

struct frame_shape x86_frame_shape(unsigned word_bytes, struct memory_range function,
                                   uint64_t address)
{
    csh decoder;
    if (cs_open(CS_ARCH_X86, word_bytes == 8 ? CS_MODE_64 : CS_MODE_32, &decoder) != CS_ERR_OK)
        return (struct frame_shape){0};
    cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *instruction = cs_malloc(decoder);
    struct frame_scan scan = {.word_bytes = word_bytes};
    int64_t depth = -1;
    /* Go on past the address: an alloca that lies after it may have run before it. */
    while (cs_disasm_iter(decoder, &function.bytes, &function.length, &function.address,
                          instruction)) {
        if (address - instruction->address < instruction->size && scan.phase != BEFORE_FRAME)
            depth = scan.depth;
        scan_instruction(&scan, decoder, instruction);
    }
    cs_free(instruction, 1);
    cs_close(&decoder);
    if (depth >= 0 && !scan.dynamic)
        return (struct frame_shape){.bytes = depth, .exact = true};
    return (struct frame_shape){0};
}

/* The length of `call r/m`, from its opcode to its end. */
static size_t indirect_call_length(uint8_t mode_byte, uint8_t index_byte)
{
    unsigned mode = mode_byte >> 6, base = mode_byte & 7;
    bool has_index = mode != 3 && base == 4;
    bool absolute = mode == 0 && (has_index ? (index_byte & 7) == 5 : base == 5);
    size_t displacement = mode == 1 ? 1 : (mode == 2 || absolute ? 4 : 0);
    return 2 + has_index + displacement;
}

struct call_site x86_call_before(struct memory_range code)
{
    enum {
        DIRECT_OPCODE = 0xe8,
        DIRECT_LENGTH = 5,
        INDIRECT_OPCODE = 0xff,
        INDIRECT_EXTENSION = 2,
        LONGEST_INDIRECT = 7,
    };
    const uint8_t *end = code.bytes + code.length;
    if (code.length >= DIRECT_LENGTH && end[-DIRECT_LENGTH] == DIRECT_OPCODE) {
        int32_t distance;
        memcpy(&distance, end - sizeof distance, sizeof distance);
        return (struct call_site){CALL_DIRECT, code.address + code.length + distance};
    }
    for (size_t length = 2; length <= MIN(code.length, LONGEST_INDIRECT); length++) {
        const uint8_t *start = end - length;
        if (start[0] == INDIRECT_OPCODE && (start[1] >> 3 & 7) == INDIRECT_EXTENSION &&
            indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
            return (struct call_site){.kind = CALL_INDIRECT};
    }
    return (struct call_site){.kind = CALL_NONE};
}

/* Intel's processors also set the flag when they interrupt a repeated string instruction. If that
 * has faulted instead, it stands at the start of the page that was missing. */
bool x86_was_interrupted(struct memory_range code, uint64_t source, uint64_t destination)
{
    const uint64_t page_bytes = 4096, line_bytes = 64;
    const uint8_t rep = 0xf3, repne = 0xf2, operand_size = 0x66, rex = 0x40;
    const uint8_t movs = 0xa4, scas = 0xaf;
    bool repeats = false;
    size_t at = 0;
    for (; at < code.length; at++)
        if (code.bytes[at] == rep || code.bytes[at] == repne)
            repeats = true;
        else if (code.bytes[at] != operand_size && (code.bytes[at] & 0xf0) != rex)
            break;
    return repeats && at < code.length && code.bytes[at] >= movs && code.bytes[at] <= scas &&
           source % page_bytes >= line_bytes && destination % page_bytes >= line_bytes;
}
