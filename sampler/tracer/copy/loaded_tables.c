#include "sampler/tracer/copy/loaded_tables.h"

#include "lib/elf/frame_index.h"
#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/loaded_segments.h"
#include "sampler/target/procfs/process.h"

static struct loaded_table describe(pid_t tid, const struct code_entry *code)
{
    struct loaded_table table = {code->maps.start, .code_end = code->maps.end};
    struct loaded_segments segments;
    const GElf_Phdr *index = loaded_segments_read(&segments, live_memory(tid), code->header_address)
                                 ? loaded_segments_find(&segments, PT_GNU_EH_FRAME)
                                 : NULL;
    if (!index)
        return table;
    table.address = segments.bias + index->p_vaddr;
    uint8_t header[FRAME_INDEX_HEADER_BYTES];
    size_t length = process_read_memory(tid, table.address, header, sizeof header);
    table.count = frame_index_count((struct memory_range){table.address, header, length});
    table.entries = table.count ? table.address + sizeof header : 0;
    return table;
}

GArray *loaded_tables_read(pid_t tid)
{
    GArray *tables = g_array_new(false, false, sizeof(struct loaded_table));
    g_autofree char *maps = procfs_read(tid, "maps", NULL);
    g_autoptr(GArray) entries = code_maps_parse(maps, live_memory(tid));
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
