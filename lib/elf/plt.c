/* A stub is known by the slot that it jumps through, and a slot by the relocation that fills it.
 * Linkers agree on nothing else: not on the order of stubs, their size or the size of the header.
 */
#include <string.h>

#include "lib/elf/symbol_sources.h"

enum {
    STUB_ALIGNMENT = 8,
    MAX_STUB_BYTES = 32,
    OPERAND_BYTES = 4,
    LAZY_TAIL_BYTES = 10, /* a push and a jump */
};

struct linkage {
    const struct elf_file *file;
    const struct symbol_table *functions;
    bool is_64_bit;
    GHashTable *by_slot;   /* names, by the address of the slot */
    GHashTable *by_number; /* names, by what a lazy stub pushes */
    uint32_t got;          /* what %ebx holds in 32-bit code */
};

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT32_FROM_LE(word);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (gelf_getrela(data, index, relocation))
        return true;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

/* On i386 the addend is in the slot itself. */
static uint64_t resolver_of(const struct linkage *linkage, const GElf_Rela *relocation)
{
    if (linkage->is_64_bit)
        return relocation->r_addend;
    struct elf_section got = elf_file_section(linkage->file, ".got.plt");
    if (relocation->r_offset - got.address >= got.length)
        got = elf_file_section(linkage->file, ".got");
    uint64_t offset = relocation->r_offset - got.address;
    return offset < got.length && got.length - offset >= OPERAND_BYTES ? word_at(got.bytes + offset)
                                                                       : 0;
}

static const char *target_of(const struct linkage *linkage, const GElf_Rela *relocation,
                             Elf_Scn *symbols)
{
    unsigned type = GELF_R_TYPE(relocation->r_info);
    if (type == (linkage->is_64_bit ? R_X86_64_IRELATIVE : R_386_IRELATIVE)) {
        uint64_t address = resolver_of(linkage, relocation);
        const struct symbol *resolver = symbol_table_find(linkage->functions, address);
        return resolver && resolver->address == address ? resolver->name : NULL;
    }
    G_STATIC_ASSERT(R_X86_64_JUMP_SLOT == R_386_JMP_SLOT && R_X86_64_GLOB_DAT == R_386_GLOB_DAT);
    GElf_Shdr header;
    GElf_Sym symbol;
    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
        !gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(linkage->file->elf, header.sh_link, symbol.st_name);
}

static void read_relocations(struct linkage *linkage, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Scn *symbols = elf_getscn(linkage->file->elf, header->sh_link);
    bool lazy = g_str_has_suffix(elf_file_section_name(linkage->file, section), ".plt");
    size_t step = linkage->is_64_bit ? 1 : sizeof(Elf32_Rel);
    GElf_Rela relocation;
    for (int index = 0; read_relocation(data, index, &relocation); index++) {
        const char *name = target_of(linkage, &relocation, symbols);
        if (!name || !*name)
            continue;
        g_hash_table_insert(linkage->by_slot, (void *)relocation.r_offset, (void *)name);
        if (lazy)
            g_hash_table_insert(linkage->by_number, (void *)(index * step), (void *)name);
    }
}

/* Steps over an instruction if it starts with opcode. */
static bool accept(const uint8_t **next, const char *opcode, size_t operand_bytes)
{
    bool matches = memcmp(*next, opcode, strlen(opcode)) == 0;
    *next += matches ? strlen(opcode) + operand_bytes : 0;
    return matches;
}

/* The stub that starts at address, or one without a name. code has MAX_STUB_BYTES. */
static struct symbol decode_stub(const struct linkage *linkage, const uint8_t *code,
                                 uint64_t address)
{
    const uint8_t *next = code;
    const char *name = NULL;
    bool marked = accept(&next, linkage->is_64_bit ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 0);
    if (marked && accept(&next, "\x68", OPERAND_BYTES)) { /* endbr; push: the lazy half */
        name = g_hash_table_lookup(linkage->by_number,
                                   GUINT_TO_POINTER(word_at(next - OPERAND_BYTES)));
        return (struct symbol){address, 2 * STUB_ALIGNMENT, name};
    }
    accept(&next, linkage->is_64_bit ? "\x41\xbb" : "\xb9", OPERAND_BYTES); /* mold's mov */
    accept(&next, "\xf2", 0);                                               /* bnd */
    if (accept(&next, "\xff\x25", OPERAND_BYTES)) { /* jmp *slot(%rip), or jmp *slot */
        uint32_t operand = word_at(next - OPERAND_BYTES);
        uint64_t slot = linkage->is_64_bit ? address + (next - code) + (int32_t)operand : operand;
        name = g_hash_table_lookup(linkage->by_slot, (void *)slot);
    } else if (!linkage->is_64_bit && accept(&next, "\xff\xa3", OPERAND_BYTES)) { /* *slot(%ebx) */
        uint32_t slot = linkage->got + word_at(next - OPERAND_BYTES);
        name = g_hash_table_lookup(linkage->by_slot, GUINT_TO_POINTER(slot));
    }
    accept(&next, "\x68", LAZY_TAIL_BYTES - 1);
    size_t units = (next - code + STUB_ALIGNMENT - 1) / STUB_ALIGNMENT;
    return (struct symbol){address, units * STUB_ALIGNMENT, name};
}

/* In .iplt, lld may make the stub stand for the indirect function, and move its symbol there. */
static void find_in_section(const struct linkage *linkage, const char *name, GArray *stubs)
{
    struct elf_section section = elf_file_section(linkage->file, name);
    for (size_t offset = 0; offset < section.length;) {
        uint8_t code[MAX_STUB_BYTES] = {0};
        memcpy(code, section.bytes + offset, MIN(sizeof code, section.length - offset));
        struct symbol stub = decode_stub(linkage, code, section.address + offset);
        const struct symbol *moved = symbol_table_find(linkage->functions, stub.address);
        if (moved && moved->address == stub.address && g_str_equal(name, ".iplt"))
            stub = (struct symbol){stub.address, 2 * STUB_ALIGNMENT, moved->name};
        stub.bytes = MIN(stub.bytes, section.length - offset);
        if (stub.name)
            g_array_append_val(stubs, stub);
        offset += stub.name ? stub.bytes : STUB_ALIGNMENT;
    }
}

static GArray *find_stubs(struct linkage *linkage, const char *got_section)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GArray *stubs = g_array_new(false, false, sizeof(struct symbol));
    linkage->got = elf_file_section(linkage->file, got_section).address;
    for (size_t index = 0; index < G_N_ELEMENTS(sections); index++)
        find_in_section(linkage, sections[index], stubs);
    return stubs;
}

void add_plt_stubs(GArray *symbols, const struct elf_file *file,
                   const struct symbol_table *functions, GStringChunk *names)
{
    GElf_Ehdr elf_header;
    if (!gelf_getehdr(file->elf, &elf_header) ||
        (elf_header.e_machine != EM_X86_64 && elf_header.e_machine != EM_386))
        return;
    g_autoptr(GHashTable) by_slot = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_number = g_hash_table_new(NULL, NULL);
    struct linkage linkage = {file,    functions, elf_header.e_machine == EM_X86_64,
                              by_slot, by_number, 0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
            (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
            read_relocations(&linkage, section, &header);

    /* %ebx points to .got with mold, or where there is no .got.plt. The true base explains more. */
    g_autoptr(GArray) usual = find_stubs(&linkage, ".got.plt");
    g_autoptr(GArray) other = find_stubs(&linkage, ".got");
    const GArray *stubs = other->len > usual->len ? other : usual;
    for (unsigned index = 0; index < stubs->len; index++) {
        struct symbol stub = g_array_index(stubs, struct symbol, index);
        g_autofree char *name = g_strconcat(stub.name, PLT_SUFFIX, NULL);
        stub.name = g_string_chunk_insert_const(names, name);
        g_array_append_val(symbols, stub);
    }
}
