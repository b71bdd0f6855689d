#include "symbolize/views/lines/disassembler.h"

#include <capstone.h>

#include "lib/arch/x86/vector_length.h"
#include "lib/elf/binaries.h"
#include "lib/elf/finder.h"
#include "lib/elf/symbol_table.h"

struct disassembler {
    const struct profile *profile;
    GPtrArray *repeated_warnings; /* loading the profile has given them already */
    struct demangler *demangler;
    struct finder *finder;
    struct binaries *binaries;
    GHashTable *modules; /* struct module_code, by number */
    GStringChunk *texts;
};

struct module_code {
    struct disassembler *owner;
    const struct elf_file *file;
    struct symbol_table *symbols;
    struct debug_info *debug_info; /* or NULL */
    csh capstone;
    cs_insn *decoded;
    GArray *frames;
};

static void destroy_code(void *pointer)
{
    struct module_code *code = pointer;
    symbol_table_destroy(code->symbols);
    cs_free(code->decoded, 1);
    cs_close(&code->capstone);
    g_array_unref(code->frames);
    g_free(code);
}

struct disassembler *disassembler_create(const struct profile *profile,
                                         const struct file_search *search)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    struct demangler *demangler = demangler_create(profile->texts);
    struct disassembler disassembler = {
        .profile = profile,
        .repeated_warnings = warnings,
        .demangler = demangler,
        .finder = finder_create(search, warnings),
        .binaries = binaries_create(search, profile->texts, demangler, warnings),
        .modules = g_hash_table_new_full(NULL, NULL, NULL, destroy_code),
        .texts = g_string_chunk_new(4096),
    };
    return g_memdup2(&disassembler, sizeof disassembler);
}

void disassembler_destroy(struct disassembler *disassembler)
{
    if (!disassembler)
        return;
    g_hash_table_unref(disassembler->modules);
    binaries_destroy(disassembler->binaries);
    finder_destroy(disassembler->finder);
    demangler_destroy(disassembler->demangler);
    g_ptr_array_unref(disassembler->repeated_warnings);
    g_string_chunk_free(disassembler->texts);
    g_free(disassembler);
}

/* A debug file has the build ID and the headers of its module, but none of the code. */
static bool has_code(const struct elf_file *file)
{
    struct elf_section text = elf_file_section(file, ".text");
    return !text.section || text.length > 0;
}

static bool open_capstone(const struct elf_file *file, const char *path, csh *capstone,
                          GError **error)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_386))
        return fail(error, "%s is for neither x86-64 nor i386", path);
    cs_err result =
        cs_open(CS_ARCH_X86, header.e_machine == EM_386 ? CS_MODE_32 : CS_MODE_64, capstone);
    if (result != CS_ERR_OK)
        return fail(error, "cannot start capstone: %s", cs_strerror(result));
    cs_option(*capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    cs_option(*capstone, CS_OPT_DETAIL, CS_OPT_ON);
    return true;
}

struct module_code *disassembler_open(struct disassembler *disassembler, uint32_t number,
                                      GError **error)
{
    struct module_code *code = g_hash_table_lookup(disassembler->modules, GUINT_TO_POINTER(number));
    if (code)
        return code;
    const struct profile_module *module = profile_module(disassembler->profile, number);
    struct record_module identity = {module->kind, module->path, module->build_id,
                                     module->file_bytes, module->modified_unix_ns};
    bool differs;
    const struct elf_file *file =
        number ? finder_module(disassembler->finder, &identity, &differs) : NULL;
    if (!file || !has_code(file)) {
        failure_set(error, ENOENT, "cannot find the code of a module");
        return NULL;
    }
    csh capstone;
    if (!open_capstone(file, module->path, &capstone, error))
        return NULL;
    const struct elf_file *debug_file = finder_debug_file(disassembler->finder, &identity, file);
    struct binary *binary = binaries_find(disassembler->binaries, &identity, &differs);
    code = g_new(struct module_code, 1);
    *code = (struct module_code){
        .owner = disassembler,
        .file = file,
        .symbols = symbol_table_create(file, debug_file == file ? NULL : debug_file),
        .debug_info = binary ? binary_debug_info(binary) : NULL,
        .capstone = capstone,
        .decoded = cs_malloc(capstone),
        .frames = g_array_new(false, true, sizeof(struct source_frame)),
    };
    g_hash_table_insert(disassembler->modules, GUINT_TO_POINTER(number), code);
    return code;
}

/* What the file has from address to the end of its segment. */
static const uint8_t *bytes_at(const struct elf_file *file, uint64_t address, size_t *length)
{
    size_t file_bytes;
    const uint8_t *image = (const uint8_t *)elf_rawfile(file->elf, &file_bytes);
    GElf_Phdr segment;
    for (int index = 0; image && gelf_getphdr(file->elf, index, &segment); index++) {
        uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || offset >= segment.p_filesz ||
            segment.p_offset > file_bytes || segment.p_filesz > file_bytes - segment.p_offset)
            continue;
        *length = segment.p_filesz - offset;
        return image + segment.p_offset + offset;
    }
    return NULL;
}

static void describe_decoded(struct module_code *code, struct instruction *instruction)
{
    const cs_insn *decoded = code->decoded;
    const cs_x86 *detail = &decoded->detail->x86;
    bool branches = cs_insn_group(code->capstone, decoded, CS_GRP_JUMP) ||
                    cs_insn_group(code->capstone, decoded, CS_GRP_CALL);
    if (branches && detail->op_count == 1 && detail->operands[0].type == X86_OP_IMM)
        instruction->target = detail->operands[0].imm;
    instruction->bytes = decoded->size;
    instruction->ends_flow = decoded->id == X86_INS_RET || decoded->id == X86_INS_JMP ||
                             decoded->id == X86_INS_UD2 || decoded->id == X86_INS_HLT;
    g_autofree char *text = g_strdup_printf("%-7s %s", decoded->mnemonic, decoded->op_str);
    instruction->text = g_string_chunk_insert(code->owner->texts, g_strchomp(text));
}

static void describe_unknown(struct module_code *code, const uint8_t *bytes,
                             struct instruction *instruction)
{
    g_autofree char *digits = build_id_text(bytes, instruction->bytes);
    g_autofree char *text = g_strdup_printf("(vector instruction %s)", digits);
    instruction->text = g_string_chunk_insert(code->owner->texts, text);
}

bool code_decode(struct module_code *code, uint64_t address, struct instruction *instruction)
{
    size_t length;
    const uint8_t *bytes = bytes_at(code->file, address, &length), *next = bytes;
    if (!bytes)
        return false;
    *instruction = (struct instruction){address, .bytes = vector_instruction_bytes(bytes, length)};
    if (cs_disasm_iter(code->capstone, &next, &length, &address, code->decoded) &&
        (!instruction->bytes || instruction->bytes == code->decoded->size))
        describe_decoded(code, instruction);
    else if (instruction->bytes)
        describe_unknown(code, bytes, instruction);
    return instruction->bytes > 0;
}

struct code_symbol code_symbol(struct module_code *code, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(code->symbols, address);
    if (!symbol)
        return (struct code_symbol){0};
    const char *name = text_pool_add(code->owner->profile->texts, symbol->name);
    return (struct code_symbol){demangle(code->owner->demangler, name), symbol->address,
                                symbol->bytes};
}

const GArray *code_frames(struct module_code *code, uint64_t address)
{
    g_array_set_size(code->frames, 0);
    if (code->debug_info)
        debug_info_find(code->debug_info, address, code->frames);
    return code->frames;
}
