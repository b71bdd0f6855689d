#include "lib/arch/x86/instructions.h"

#include "lib/arch/decoder.h"

enum {
    SHORT_VEX = 0xc5,
    LONG_VEX = 0xc4,
    EVEX = 0x62,
    MAP_0F = 1,
    MAP_0F3A = 3,
    VZEROUPPER = 0x77,
};

/* The length of a ModRM byte together with the SIB byte and the displacement that it calls for. */
static size_t operand_bytes(const uint8_t *modrm)
{
    unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
    if (mode == 3)
        return 1;
    bool has_sib = base == 4;
    bool lacks_base = (has_sib ? modrm[1] & 7 : base) == 5;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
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
        const uint8_t *start = end - length, modrm[] = {start[1], length > 2 ? start[2] : 0};
        if (start[0] == INDIRECT_OPCODE && (modrm[0] >> 3 & 7) == INDIRECT_EXTENSION &&
            1 + operand_bytes(modrm) == length)
            return (struct call_site){.kind = CALL_INDIRECT};
    }
    return (struct call_site){.kind = CALL_NONE};
}

/* Intel's processors also set the flag when they interrupt a repeated string instruction. If the
 * instruction has faulted instead, one of its addresses is at the start of the missing page. */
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

static bool has_immediate(unsigned map, uint8_t opcode)
{
    static const uint8_t in_0f[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
    return map == MAP_0F3A || (map == MAP_0F && memchr(in_0f, opcode, sizeof in_0f));
}

/* The length of an instruction in the VEX or EVEX encoding, or 0 for any other. Capstone lacks many
 * of these, such as those on AVX-512 masks, and decoding must go on at the right byte. */
static size_t vector_instruction_bytes(const uint8_t *code, size_t length)
{
    uint8_t start[8] = {0};
    memcpy(start, code, MIN(length, sizeof start));
    size_t prefix = start[0] == SHORT_VEX ? 2 : start[0] == LONG_VEX ? 3 : start[0] == EVEX ? 4 : 0;
    if (prefix == 0)
        return 0;
    unsigned map = start[0] == SHORT_VEX ? MAP_0F : start[1] & 7;
    size_t bytes = prefix + 1 + has_immediate(map, start[prefix]);
    if (map != MAP_0F || start[prefix] != VZEROUPPER)
        bytes += operand_bytes(start + prefix + 1);
    return bytes <= length ? bytes : 0;
}

static void describe_decoded(const struct decoder *decoder, struct instruction *instruction,
                             GString *text)
{
    const cs_insn *decoded = decoder->instruction;
    const cs_x86 *detail = &decoded->detail->x86;
    bool branches =
        decoder_in_group(decoder, CS_GRP_JUMP) || decoder_in_group(decoder, CS_GRP_CALL);
    if (branches && detail->op_count == 1 && detail->operands[0].type == X86_OP_IMM)
        instruction->target = detail->operands[0].imm;
    instruction->bytes = decoded->size;
    instruction->calls = decoder_in_group(decoder, CS_GRP_CALL);
    instruction->ends_flow = decoded->id == X86_INS_RET || decoded->id == X86_INS_JMP ||
                             decoded->id == X86_INS_UD2 || decoded->id == X86_INS_HLT;
    g_string_printf(text, "%-7s %s", decoded->mnemonic, decoded->op_str);
}

static void describe_unknown_vector(const uint8_t *bytes, size_t length, GString *text)
{
    g_string_assign(text, "(vector instruction ");
    for (size_t index = 0; index < length; index++)
        g_string_append_printf(text, "%02x", bytes[index]);
    g_string_append_c(text, ')');
}

/* ud2, hlt or int3 */
bool x86_is_trap(struct memory_range code)
{
    return X86_STARTS_WITH(code, "\x0f\x0b") || X86_STARTS_WITH(code, "\xf4") ||
           X86_STARTS_WITH(code, "\xcc");
}

bool x86_disassemble(struct decoder *decoder, struct memory_range code, GStringChunk *texts,
                     struct instruction *instruction)
{
    const uint8_t *bytes = code.bytes;
    size_t vector_bytes = vector_instruction_bytes(bytes, code.length);
    *instruction = (struct instruction){code.address, .bytes = vector_bytes};
    g_autoptr(GString) text = g_string_new(NULL);
    cs_option(decoder->capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    if (decoder_read(decoder, &code) &&
        (!vector_bytes || vector_bytes == decoder->instruction->size))
        describe_decoded(decoder, instruction, text);
    else if (vector_bytes)
        describe_unknown_vector(bytes, vector_bytes, text);
    else
        return false;
    instruction->text = g_string_chunk_insert(texts, g_strchomp(text->str));
    return true;
}
