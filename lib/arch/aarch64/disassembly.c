/* Capstone 4 knows ARMv8.0. This adds the later instructions that ordinary programs are full of:
 * those of pointer authentication and branch targets, and the atomics. */
#include "lib/arch/aarch64/disassembly.h"

#include "lib/arch/aarch64/encoding.h"
#include "lib/arch/decoder.h"

static const struct {
    uint32_t word;
    const char *text;
} fixed_words[] = {
    {0xd50320ff, "xpaclri"},   {0xd503211f, "pacia1716"}, {0xd503215f, "pacib1716"},
    {0xd503219f, "autia1716"}, {0xd50321df, "autib1716"}, {0xd503229f, "csdb"},
    {0xd503231f, "paciaz"},    {0xd503233f, "paciasp"},   {0xd503235f, "pacibz"},
    {0xd503237f, "pacibsp"},   {0xd503239f, "autiaz"},    {0xd50323bf, "autiasp"},
    {0xd50323df, "autibz"},    {0xd50323ff, "autibsp"},   {0xd503241f, "bti"},
    {0xd503245f, "bti     c"}, {0xd503249f, "bti     j"}, {0xd50324df, "bti     jc"},
    {0xd65f0bff, "retaa"},     {0xd65f0fff, "retab"},
};

static bool describe_fixed(uint32_t word, GString *text)
{
    for (size_t row = 0; row < G_N_ELEMENTS(fixed_words); row++)
        if (fixed_words[row].word == word)
            return g_string_assign(text, fixed_words[row].text);
    return false;
}

static void append_register(GString *text, bool is_wide, unsigned number)
{
    if (number == A64_ZERO)
        g_string_append(text, is_wide ? "xzr, " : "wzr, ");
    else
        g_string_append_printf(text, "%c%u, ", is_wide ? 'x' : 'w', number);
}

static void append_base(GString *text, uint32_t word)
{
    if (a64_rn(word) == AARCH64_SP)
        g_string_append(text, "[sp]");
    else
        g_string_append_printf(text, "[x%u]", a64_rn(word));
}

static void begin_atomic(GString *text, const char *name, bool acquires, bool releases,
                         unsigned size)
{
    g_autofree char *mnemonic = g_strconcat(name, acquires ? "a" : "", releases ? "l" : "",
                                            size == 0   ? "b"
                                            : size == 1 ? "h"
                                                        : "",
                                            NULL);
    g_string_printf(text, "%-7s ", mnemonic);
}

static bool describe_atomic(uint32_t word, GString *text)
{
    static const char *const operations[16] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                               "ldsmin", "ldumax", "ldumin", "swp"};
    unsigned size = word >> 30, sources = 1, registers = 1;
    const char *operation = operations[a64_field(word, 12, 4)];
    if ((word & 0x3ffffc00) == 0x38bfc000) {
        begin_atomic(text, "ldapr", false, false, size);
        sources = 0;
    } else if ((word & 0x3f200c00) == 0x38200000 && operation) {
        begin_atomic(text, operation, a64_field(word, 23, 1), a64_field(word, 22, 1), size);
    } else if ((word & 0x3fa07c00) == 0x08a07c00) {
        begin_atomic(text, "cas", a64_field(word, 22, 1), a64_field(word, 15, 1), size);
    } else if ((word & 0xbfa17c01) == 0x08207c00) {
        size += 2;
        begin_atomic(text, "casp", a64_field(word, 22, 1), a64_field(word, 15, 1), size);
        sources = registers = 2;
    } else {
        return false;
    }
    for (unsigned index = 0; index < sources; index++)
        append_register(text, size == 3, a64_rm(word) + index);
    for (unsigned index = 0; index < registers; index++)
        append_register(text, size == 3, a64_rd(word) + index);
    append_base(text, word);
    return true;
}

/* Capstone puts a # before the target of a branch, which the GNU assembler does not. */
static bool describe_decoded(struct decoder *decoder, struct memory_range code, bool has_target,
                             GString *text)
{
    if (!decoder_read(decoder, &code))
        return false;
    g_string_printf(text, "%-7s %s", decoder->instruction->mnemonic, decoder->instruction->op_str);
    const char *mark = has_target ? strrchr(text->str, '#') : NULL;
    if (mark)
        g_string_erase(text, mark - text->str, 1);
    return true;
}

bool aarch64_disassemble(struct decoder *decoder, struct memory_range code, GStringChunk *texts,
                         struct instruction *instruction)
{
    if (code.length < AARCH64_INSTRUCTION_BYTES || code.address % AARCH64_INSTRUCTION_BYTES)
        return false;
    uint32_t word = a64_at(code, code.address);
    struct a64_flow flow = a64_flow(word, code.address);
    bool has_address = flow.target || a64_is_adr(word) || a64_is_adrp(word);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!describe_fixed(word, text) && !describe_atomic(word, text) &&
        !describe_decoded(decoder, code, has_address, text))
        g_string_printf(text, ".inst   0x%08x%s", word,
                        a64_field(word, 25, 4) == 2 ? " (SVE)" : "");
    *instruction = (struct instruction){
        code.address,
        AARCH64_INSTRUCTION_BYTES,
        .calls = flow.kind == A64_CALL,
        .ends_flow = flow.kind == A64_JUMP || flow.kind == A64_RETURN || flow.kind == A64_TRAP,
        .text = g_string_chunk_insert(texts, g_strchomp(text->str)),
        .target = flow.target};
    return true;
}
