#include "lib/elf/symbols/symbol_table.h"

#include <string.h>

#include "lib/base/compare.h"
#include "lib/base/row_index.h"
#include "lib/elf/frame_index.h"
#include "lib/elf/range_index.h"

struct symbol_table *symbol_table_create(void)
{
    struct symbol_table table = {rows_create(sizeof(struct symbol_entry)), range_index_create(),
                                 .names = g_string_chunk_new(4096)};
    return g_memdup2(&table, sizeof table);
}

void symbol_table_destroy(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->entries);
    g_array_unref(table->ranges);
    g_string_chunk_free(table->names);
    elf_file_close(table->mini_debug_file);
    g_free(table);
}

/* Below 0 if left is the name that a programmer would have written: `read`, not `__read`. */
static int compare_aliases(const struct symbol_entry *left, const struct symbol_entry *right)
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

static int compare_entries(const void *left_pointer, const void *right_pointer)
{
    const struct symbol_entry *left = left_pointer, *right = right_pointer;
    int order = COMPARE(left->symbol.address, right->symbol.address);
    order = order ?: COMPARE(right->symbol.bytes, left->symbol.bytes);
    return order ?: compare_aliases(left, right);
}

/* Dynamic symbols leave out most functions, so the next one may be far away. Among them, a symbol
 * without a size is therefore kept only if the unwind table has a function at its address. */
static uint64_t infer_bytes(const struct symbol_entry *entry, uint64_t next_address,
                            struct elf_section unwind_index, bool has_full_symbols)
{
    uint64_t address = entry->symbol.address;
    struct memory_range index = {unwind_index.address, unwind_index.bytes, unwind_index.length};
    if (!has_full_symbols && frame_index_next_start(index, address) != address)
        return 0;
    uint64_t end = MIN(next_address, frame_index_next_start(index, address + 1));
    return MIN(end, entry->section_end) - address;
}

void symbol_table_index(struct symbol_table *table, struct elf_section unwind_index,
                        bool has_full_symbols)
{
    struct symbol_entry *entries = (void *)table->entries->data;
    uint32_t count = table->entries->len, kept = 0;
    qsort(entries + 1, count - 1, sizeof *entries, compare_entries);
    g_array_unref(table->ranges);
    table->ranges = range_index_create();
    for (uint32_t row = 1, next = 1; row < count; row = next) {
        struct symbol_entry entry = entries[row];
        uint64_t address = entry.symbol.address;
        while (next < count && entries[next].symbol.address == address)
            next++;
        if (!entry.symbol.bytes && !range_index_find(table->ranges, address))
            entry.symbol.bytes =
                infer_bytes(&entry, next < count ? entries[next].symbol.address : UINT64_MAX,
                            unwind_index, has_full_symbols);
        if (!entry.symbol.bytes)
            continue;
        entries[++kept] = entry;
        range_index_append(table->ranges, address, address + entry.symbol.bytes, kept);
    }
    g_array_set_size(table->entries, kept + 1);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    uint32_t row = range_index_find(table->ranges, address);
    return row ? &g_array_index(table->entries, struct symbol_entry, row).symbol : NULL;
}
