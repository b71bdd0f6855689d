/* Few locks are ever waited for, so an index would cost more than these scans. */
#include "lib/elf/variable_search.h"

enum {
    LARGEST_LOCK_BYTES = 56 /* a pthread_rwlock_t */
};

static const char *search_table(Elf *elf, Elf_Scn *section, size_t names, uint64_t address,
                                uint64_t *offset)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
            address - symbol.st_value >= symbol.st_size)
            continue;
        const char *name = elf_strptr(elf, names, symbol.st_name);
        if (!name || !*name)
            continue;
        *offset = symbol.st_size > LARGEST_LOCK_BYTES ? address - symbol.st_value : 0;
        return name;
    }
    return NULL;
}

const char *variable_search(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    const char *name = NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; file && !name && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            name = search_table(file->elf, section, header.sh_link, address, offset);
    return name;
}
