#include "lib/elf/elf_symbols.h"

#include <string.h>

#include "lib/elf/dynamic_segment.h"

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

static void add_table(const struct reading *reading, Elf_Data *data, const Elf_Data *names,
                      bool dynamic)
{
    const char *start = names ? names->d_buf : NULL;
    const char *last_zero = start ? memrchr(start, 0, names->d_size) : NULL;
    GElf_Sym raw;
    for (int index = 0; last_zero && gelf_getsym(data, index, &raw); index++) {
        const char *name = raw.st_name < last_zero - start ? start + raw.st_name : "";
        struct elf_symbol symbol = {
            .symbol = {raw.st_value, MIN(raw.st_size, UINT64_MAX - raw.st_value), name},
            .exported = dynamic,
            .local = GELF_ST_BIND(raw.st_info) == STB_LOCAL,
            .weak = GELF_ST_BIND(raw.st_info) == STB_WEAK,
        };
        if (!*name || !classify(reading->elf, &raw, &symbol))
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
            add_table(&reading, elf_getdata(section, NULL),
                      elf_getdata(elf_getscn(file->elf, header.sh_link), NULL),
                      header.sh_type == SHT_DYNSYM);
        has_full_symbols |= header.sh_type == SHT_SYMTAB;
    }
    if (!elf_nextscn(file->elf, NULL)) {
        struct dynamic_symbols dynamic = find_dynamic_symbols(file->elf);
        add_table(&reading, dynamic.symbols, dynamic.names, true);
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
