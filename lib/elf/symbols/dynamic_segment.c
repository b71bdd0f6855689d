#include "lib/elf/symbols/dynamic_segment.h"

#include <glib.h>
#include <string.h>

/* NULL unless the whole range is in the file. */
static Elf_Data *data_at(Elf *elf, uint64_t address, uint64_t bytes, Elf_Type type)
{
    GElf_Phdr segment;
    for (int index = 0; address && gelf_getphdr(elf, index, &segment); index++) {
        uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset < segment.p_filesz &&
            bytes <= segment.p_filesz - offset)
            return elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + offset), bytes, type);
    }
    return NULL;
}

/* The bytes from address to the end of its segment. */
static Elf_Data *rest_of_segment(Elf *elf, uint64_t address)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment); index++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return data_at(elf, address, segment.p_filesz - (address - segment.p_vaddr),
                           ELF_T_BYTE);
    return NULL;
}

/* Past the end of the data it returns 1, which ends a hash chain. */
static uint32_t word(const Elf_Data *data, uint64_t index)
{
    uint32_t value = 1;
    if (index < data->d_size / sizeof value)
        memcpy(&value, (const char *)data->d_buf + index * sizeof value, sizeof value);
    return value;
}

/* The last symbol ends the chain of the bucket that starts last. */
static uint64_t count_by_gnu_hash(Elf *elf, const Elf_Data *table)
{
    enum {
        BUCKET_COUNT,
        FIRST_SYMBOL,
        FILTER_LENGTH,
        HEADER_WORDS = 4
    };
    uint64_t filter_words =
        (uint64_t)word(table, FILTER_LENGTH) * (gelf_getclass(elf) == ELFCLASS64 ? 2 : 1);
    uint64_t buckets = HEADER_WORDS + filter_words, chains = buckets + word(table, BUCKET_COUNT);
    uint64_t first = word(table, FIRST_SYMBOL), last = 0;
    for (uint64_t index = buckets; index < MIN(chains, table->d_size / sizeof(uint32_t)); index++)
        last = MAX(last, word(table, index));
    if (last < first)
        return 0;
    while (word(table, chains + last - first) % 2 == 0)
        last++;
    return last + 1;
}

static uint64_t value_of(Elf_Data *entries, int64_t tag)
{
    GElf_Dyn entry;
    for (int index = 0; gelf_getdyn(entries, index, &entry) && entry.d_tag != DT_NULL; index++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

struct symbol_data find_dynamic_symbols(Elf *elf)
{
    Elf_Data *entries = NULL;
    GElf_Phdr segment;
    for (int index = 0; !entries && gelf_getphdr(elf, index, &segment); index++)
        if (segment.p_type == PT_DYNAMIC)
            entries = data_at(elf, segment.p_vaddr, segment.p_filesz, ELF_T_DYN);
    const Elf_Data *hash = rest_of_segment(elf, value_of(entries, DT_HASH));
    const Elf_Data *gnu_hash = rest_of_segment(elf, value_of(entries, DT_GNU_HASH));
    uint64_t count = hash ? word(hash, 1) : gnu_hash ? count_by_gnu_hash(elf, gnu_hash) : 0;
    Elf_Data *names =
        data_at(elf, value_of(entries, DT_STRTAB), value_of(entries, DT_STRSZ), ELF_T_BYTE);
    if (count == 0 || !names)
        return (struct symbol_data){0};
    return (struct symbol_data){data_at(elf, value_of(entries, DT_SYMTAB),
                                        count * gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT),
                                        ELF_T_SYM),
                                names};
}
