#include "lib/elf/symbols/elf_symbols.h"

#include <string.h>

#include "lib/elf/symbols/dynamic_segment.h"

enum {
    VERSION_IS_HIDDEN = 0x8000
};

struct symbol_reader {
    Elf *elf;
    Elf_Data *versions; /* of the dynamic symbols */
    struct symbol_table *table;
};

/* Go's names can hold an @ too, in the path of a package or the tag of a field. */
static const char *version_in(const char *name)
{
    const char *at = strchr(name + 1, '@');
    return at && !strpbrk(at, "/]\"") ? at : NULL;
}

/* Fills in what depends on the symbol's type. False unless it names code. */
static bool classify(Elf *elf, const GElf_Sym *raw, struct symbol_entry *symbol)
{
    int type = GELF_ST_TYPE(raw->st_info);
    symbol->untyped = type == STT_NOTYPE;
    symbol->indirect = type == STT_GNU_IFUNC;
    if ((type != STT_FUNC && !symbol->indirect && !symbol->untyped) || raw->st_shndx == SHN_UNDEF)
        return false;
    if (!symbol->untyped && raw->st_size > 0)
        return true;
    GElf_Shdr section;
    if (raw->st_shndx >= SHN_LORESERVE || !gelf_getshdr(elf_getscn(elf, raw->st_shndx), &section))
        return false;
    symbol->section_end = section.sh_addr + section.sh_size;
    const char *name = symbol->symbol.name;
    bool is_assembler_label = name[0] == '$' || g_str_has_prefix(name, ".L");
    return (section.sh_flags & SHF_EXECINSTR) &&
           raw->st_value - section.sh_addr < section.sh_size && !is_assembler_label;
}

static void add_section(const struct symbol_reader *reader, Elf_Data *data, const Elf_Data *names,
                        bool dynamic)
{
    const char *start = names ? names->d_buf : NULL;
    const char *last_zero = start ? memrchr(start, 0, names->d_size) : NULL;
    GElf_Sym raw;
    for (int index = 0; last_zero && gelf_getsym(data, index, &raw); index++) {
        const char *name = raw.st_name < last_zero - start ? start + raw.st_name : "";
        struct symbol_entry symbol = {
            .symbol = {raw.st_value, MIN(raw.st_size, UINT64_MAX - raw.st_value), name},
            .exported = dynamic,
            .local = GELF_ST_BIND(raw.st_info) == STB_LOCAL,
            .weak = GELF_ST_BIND(raw.st_info) == STB_WEAK,
        };
        if (!*name || !classify(reader->elf, &raw, &symbol))
            continue;
        GElf_Versym number;
        const char *version = version_in(name);
        if (version)
            symbol.symbol.name =
                g_string_chunk_insert_len(reader->table->names, name, version - name);
        if (symbol.exported && gelf_getversym(reader->versions, index, &number))
            symbol.obsolete = number & VERSION_IS_HIDDEN;
        g_array_append_val(reader->table->entries, symbol);
    }
}

bool add_elf_symbols(struct symbol_table *table, const struct elf_file *file)
{
    Elf_Data *versions = elf_getdata(elf_file_section(file, ".gnu.version").section, NULL);
    struct symbol_reader reader = {file->elf, versions, table};
    bool has_full_symbols = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_section(&reader, elf_getdata(section, NULL),
                        elf_getdata(elf_getscn(file->elf, header.sh_link), NULL),
                        header.sh_type == SHT_DYNSYM);
        has_full_symbols |= header.sh_type == SHT_SYMTAB;
    }
    if (!elf_nextscn(file->elf, NULL)) {
        struct dynamic_symbols dynamic = find_dynamic_symbols(file->elf);
        add_section(&reader, dynamic.symbols, dynamic.names, true);
    }
    return has_full_symbols;
}
