#include "sampler/target/modules/loaded_symbols.h"

#include "sampler/target/memory.h"

enum {
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_CHAIN_LENGTH = 64,
    MAX_NAME_BYTES = 64,
};

bool loaded_symbols_open(struct loaded_symbols *table, const struct loaded_segments *segments)
{
    *table = (struct loaded_symbols){.segments = segments};
    const GElf_Phdr *dynamic = loaded_segments_find(segments, PT_DYNAMIC);
    if (!dynamic || !segments->wide)
        return false;
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t bytes = memory_read(segments->memory, segments->bias + dynamic->p_vaddr, entries,
                               MIN(dynamic->p_filesz, sizeof entries));
    for (size_t index = 0; index < bytes / sizeof *entries && entries[index].d_tag; index++) {
        /* glibc's loader adds the bias to these in place, and musl's does not. */
        uint64_t address = entries[index].d_un.d_ptr;
        address += address < segments->bias ? segments->bias : 0;
        if (entries[index].d_tag == DT_GNU_HASH)
            table->hash_table = address;
        else if (entries[index].d_tag == DT_SYMTAB)
            table->symbols = address;
        else if (entries[index].d_tag == DT_STRTAB)
            table->names = address;
    }
    return table->hash_table && table->symbols && table->names;
}

static bool has_name(const struct loaded_symbols *table, const Elf64_Sym *symbol, const char *name)
{
    char text[MAX_NAME_BYTES];
    size_t bytes = MIN(strlen(name) + 1, sizeof text);
    return memory_read_exactly(table->segments->memory, table->names + symbol->st_name, text,
                               bytes) &&
           memcmp(text, name, bytes) == 0;
}

/* The table is a header, a Bloom filter, the buckets, and a hash for each symbol from the first on.
 * A bucket holds the index at which its chain begins, and the lowest bit of a hash ends the chain.
 */
struct memory_range loaded_symbols_find(const struct loaded_symbols *table, const char *name)
{
    const struct memory_range none = {0};
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } header;
    if (!memory_read_exactly(table->segments->memory, table->hash_table, &header, sizeof header) ||
        header.bucket_count == 0)
        return none;
    uint32_t wanted = (uint32_t)elf_gnu_hash(name), index, hash = 0;
    uint64_t buckets = table->hash_table + sizeof header + header.filter_words * sizeof(uint64_t);
    uint64_t hashes = buckets + header.bucket_count * sizeof index;
    if (!memory_read_exactly(table->segments->memory,
                             buckets + wanted % header.bucket_count * sizeof index, &index,
                             sizeof index) ||
        index == 0)
        return none;
    for (unsigned length = 0; length < MAX_CHAIN_LENGTH && !(hash & 1); length++, index++) {
        Elf64_Sym symbol;
        if (!memory_read_exactly(table->segments->memory,
                                 hashes + (index - header.first_symbol) * sizeof hash, &hash,
                                 sizeof hash))
            return none;
        if ((hash | 1) == (wanted | 1) &&
            memory_read_exactly(table->segments->memory, table->symbols + index * sizeof symbol,
                                &symbol, sizeof symbol) &&
            symbol.st_shndx != SHN_UNDEF && has_name(table, &symbol, name))
            return (struct memory_range){table->segments->bias + symbol.st_value,
                                         .length = symbol.st_size};
    }
    return none;
}
