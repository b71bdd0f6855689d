#include "symbolize/names/elf_symbols.h"

#include <string.h>

enum {
    VERSION_IS_HIDDEN = 0x8000
};

struct reading {
    Elf *elf;
    Elf_Data *versions; /* of the dynamic symbols */
    GStringChunk *names;
    GArray *symbols;
};

/* Go's names can hold an @ too, in the path of a package or the tag of a field. */
static const char *version_in(const char *name)
{
    const char *at = strchr(name + 1, '@');
    return at && !strpbrk(at, "/]\"") ? at : NULL;
}

/* Fills in what depends on the symbol's type. False unless it names code. */
static bool classify(Elf *elf, const GElf_Sym *raw, struct elf_symbol *symbol)
{
    int type = GELF_ST_TYPE(raw->st_info);
    symbol->untyped = type == STT_NOTYPE;
    symbol->indirect = type == STT_GNU_IFUNC;
    if ((type != STT_FUNC && !symbol->indirect && !symbol->untyped) || raw->st_shndx == SHN_UNDEF)
        return false;
    if (!symbol->untyped && raw->st_size > 0)
        return true;
    GElf_Shdr home;
    if (raw->st_shndx >= SHN_LORESERVE || !gelf_getshdr(elf_getscn(elf, raw->st_shndx), &home))
        return false;
    symbol->section_end = home.sh_addr + home.sh_size;
    const char *name = symbol->symbol.name;
    bool is_assemblers_own = name[0] == '$' || g_str_has_prefix(name, ".L");
    return (home.sh_flags & SHF_EXECINSTR) && raw->st_value - home.sh_addr < home.sh_size &&
           !is_assemblers_own;
}

static void add_section(const struct reading *reading, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym raw;
    for (int index = 0; gelf_getsym(data, index, &raw); index++) {
        const char *name = elf_strptr(reading->elf, header->sh_link, raw.st_name);
        struct elf_symbol symbol = {
            .symbol = {raw.st_value, MIN(raw.st_size, UINT64_MAX - raw.st_value), name},
            .exported = header->sh_type == SHT_DYNSYM,
            .local = GELF_ST_BIND(raw.st_info) == STB_LOCAL,
            .weak = GELF_ST_BIND(raw.st_info) == STB_WEAK,
        };
        if (!name || !*name || !classify(reading->elf, &raw, &symbol))
            continue;
        GElf_Versym number;
        const char *version = version_in(name);
        if (version)
            symbol.symbol.name = g_string_chunk_insert_len(reading->names, name, version - name);
        if (symbol.exported && gelf_getversym(reading->versions, index, &number))
            symbol.obsolete = number & VERSION_IS_HIDDEN;
        g_array_append_val(reading->symbols, symbol);
    }
}

bool add_elf_symbols(GArray *symbols, const struct elf_file *file, GStringChunk *names)
{
    Elf_Data *versions = elf_getdata(elf_file_section(file, ".gnu.version").section, NULL);
    struct reading reading = {file->elf, versions, names, symbols};
    bool has_full_symbols = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_section(&reading, section, &header);
        has_full_symbols |= header.sh_type == SHT_SYMTAB;
    }
    return has_full_symbols;
}

int compare_aliases(const struct elf_symbol *left, const struct elf_symbol *right)
{
    const char *left_name = left->symbol.name, *right_name = right->symbol.name;
    int order = right->exported - left->exported;
    order = order ?: right->indirect - left->indirect;
    order = order ?: left->untyped - right->untyped;
    order = order ?: left->local - right->local;
    order = order ?: (int)strspn(left_name, "_") - (int)strspn(right_name, "_");
    order = order ?: left->obsolete - right->obsolete;
    order = order ?: left->weak - right->weak;
    order = order ?: (int)strlen(left_name) - (int)strlen(right_name);
    return order ?: strcmp(left_name, right_name);
}
