#include "sampler/tracer/loaded_tables.h"

#include <dwarf.h>
#include <elf.h>
#include <string.h>

#include "sampler/procfs/process.h"

enum {
    MAX_SEGMENTS = 32
};

static uint64_t find_index(pid_t tid, uint64_t header_address)
{
    Elf64_Ehdr header = {0};
    Elf64_Phdr segments[MAX_SEGMENTS] = {0};
    process_read_memory(tid, header_address, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    process_read_memory(tid, header_address + header.e_phoff, segments, sizeof segments);
    const Elf64_Phdr *first = NULL, *index = NULL;
    for (unsigned number = MIN(header.e_phnum, MAX_SEGMENTS); number-- > 0;) {
        first = segments[number].p_type == PT_LOAD ? &segments[number] : first;
        index = segments[number].p_type == PT_GNU_EH_FRAME ? &segments[number] : index;
    }
    return first && index ? header_address - first->p_vaddr + first->p_offset + index->p_vaddr : 0;
}

static struct loaded_table describe(pid_t tid, const struct maps_entry *code,
                                    uint64_t header_address)
{
    struct loaded_table table = {code->start, code->end,
                                 .address = find_index(tid, header_address)};
    struct {
        uint8_t version, frame_encoding, count_encoding, entry_encoding;
        int32_t frame_offset;
        uint32_t count;
    } index = {0};
    process_read_memory(tid, table.address, &index, sizeof index);
    if (index.count_encoding == DW_EH_PE_udata4 &&
        index.entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        table.entries = table.address + sizeof index;
        table.count = index.count;
    }
    return table;
}

GArray *loaded_tables_read(pid_t tid)
{
    GArray *tables = g_array_new(false, false, sizeof(struct loaded_table));
    g_autofree char *maps = procfs_read(tid, "maps", NULL);
    struct maps_entry header = {0}, entry;
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        if (!parse_maps_line(line, &entry))
            continue;
        if (entry.file_offset == 0 &&
            (entry.inode ? entry.inode != header.inode : entry.executable))
            header = entry;
        if (!entry.executable)
            continue;
        struct loaded_table table = describe(tid, &entry, header.start);
        g_array_append_val(tables, table);
    }
    return tables;
}

const struct loaded_table *loaded_tables_find(const GArray *tables, uint64_t pc)
{
    for (unsigned index = 0; index < tables->len; index++) {
        const struct loaded_table *table = &g_array_index(tables, struct loaded_table, index);
        if (pc >= table->code_start && pc < table->code_end)
            return table;
    }
    return NULL;
}
