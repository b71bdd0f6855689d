#include "sampler/tracer/loaded_tables.h"

#include <dwarf.h>

#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/loaded_segments.h"
#include "sampler/target/procfs/process.h"

static uint64_t find_index(pid_t tid, uint64_t header_address)
{
    struct loaded_segments segments;
    if (!loaded_segments_read(&segments, tid, header_address))
        return 0;
    for (unsigned index = 0; index < segments.count; index++)
        if (segments.headers[index].p_type == PT_GNU_EH_FRAME)
            return segments.bias + segments.headers[index].p_vaddr;
    return 0;
}

static struct loaded_table describe(pid_t tid, const struct code_entry *code)
{
    struct loaded_table table = {code->maps.start, code->maps.end,
                                 .address = find_index(tid, code->header_address)};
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
    g_autoptr(GArray) entries = code_maps_parse(maps);
    for (unsigned index = 0; index < entries->len; index++) {
        struct loaded_table table =
            describe(tid, &g_array_index(entries, struct code_entry, index));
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
