/* Few locks are ever waited for, so an index would cost more than these scans. */
#include "lib/elf/symbols/variable_search.h"

#include "lib/elf/symbols/dynamic_segment.h"

enum {
    LARGEST_LOCK_BYTES = 56 /* a pthread_rwlock_t */
};

static const char *name_at(const Elf_Data *names, size_t offset)
{
    if (!names || !names->d_buf || offset >= names->d_size)
        return "";
    const char *name = (const char *)names->d_buf + offset;
    return memchr(name, '\0', names->d_size - offset) ? name : "";
}

static const char *search_table(Elf_Data *symbols, const Elf_Data *names, uint64_t address,
                                uint64_t *offset)
{
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(symbols, index, &symbol); index++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
            address - symbol.st_value >= symbol.st_size || !*name_at(names, symbol.st_name))
            continue;
        *offset = symbol.st_size > LARGEST_LOCK_BYTES ? address - symbol.st_value : 0;
        return name_at(names, symbol.st_name);
    }
    return NULL;
}

const char *variable_search(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    if (!file)
        return NULL;
    if (!elf_nextscn(file->elf, NULL)) {
        struct dynamic_symbols dynamic = find_dynamic_symbols(file->elf);
        return search_table(dynamic.symbols, dynamic.names, address, offset);
    }
    const char *name = NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !name && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            name = search_table(elf_getdata(section, NULL),
                                elf_getdata(elf_getscn(file->elf, header.sh_link), NULL), address,
                                offset);
    return name;
}
