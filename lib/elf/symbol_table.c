#include "lib/elf/symbol_table.h"

#include <dwarf.h>
#include <string.h>

#include "lib/elf/compression.h"
#include "lib/elf/elf_symbols.h"
#include "lib/elf/symbol_sources.h"

/* Row 0 of the entries is none. `outer` is the nearest earlier row that ends later. */
struct symbol_table {
    GArray *entries; /* of struct elf_symbol, by address, one for each */
    GStringChunk *names;
    struct elf_file *mini_debug_file;
};

static uint64_t end_of(const struct elf_symbol *entry)
{
    return entry->symbol.address + entry->symbol.bytes;
}

static int compare_entries(const void *left_pointer, const void *right_pointer)
{
    const struct elf_symbol *left = left_pointer, *right = right_pointer;
    if (left->symbol.address != right->symbol.address)
        return left->symbol.address < right->symbol.address ? -1 : 1;
    if (left->symbol.bytes != right->symbol.bytes)
        return left->symbol.bytes > right->symbol.bytes ? -1 : 1;
    return compare_aliases(left, right);
}

static int32_t offset_at(const uint8_t *bytes)
{
    int32_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return offset;
}

/* Where the first function from address on starts, by the index of the unwind table. */
static uint64_t next_unwind_start(struct elf_section index, uint64_t address)
{
    enum {
        HEADER_BYTES = 12,
        ROW_BYTES = 8
    };
    if (index.length < HEADER_BYTES || index.bytes[2] != DW_EH_PE_udata4 ||
        index.bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return UINT64_MAX;
    size_t low = 0, high = MIN((index.length - HEADER_BYTES) / ROW_BYTES,
                               (uint32_t)offset_at(index.bytes + HEADER_BYTES - sizeof(uint32_t)));
    uint64_t found = UINT64_MAX;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t start = index.address + offset_at(index.bytes + HEADER_BYTES + middle * ROW_BYTES);
        if (start < address) {
            low = middle + 1;
        } else {
            found = start;
            high = middle;
        }
    }
    return found;
}

/* A symbol without a size reaches to whatever begins next. Dynamic symbols leave out most of what
 * begins, so among them it counts only if the unwind table has a function there. */
static uint64_t infer_bytes(const struct elf_symbol *entry, uint64_t next_address,
                            struct elf_section unwind_index, bool has_full_symbols)
{
    uint64_t address = entry->symbol.address;
    if (!has_full_symbols && next_unwind_start(unwind_index, address) != address)
        return 0;
    uint64_t end = MIN(next_address, next_unwind_start(unwind_index, address + 1));
    return MIN(end, entry->section_end) - address;
}

static uint32_t first_to_end_after(const struct elf_symbol *entries, uint32_t row, uint64_t address)
{
    while (row && end_of(&entries[row]) <= address)
        row = entries[row].outer;
    return row;
}

/* Drops aliases and the labels inside functions, and links nested functions. */
static void seal(GArray *array, struct elf_section unwind_index, bool has_full_symbols)
{
    struct elf_symbol *entries = (void *)array->data;
    qsort(entries + 1, array->len - 1, sizeof *entries, compare_entries);
    uint32_t kept = 0;
    for (uint32_t row = 1, next = 1; row < array->len; row = next) {
        struct elf_symbol entry = entries[row];
        while (next < array->len && entries[next].symbol.address == entry.symbol.address)
            next++;
        if (!entry.symbol.bytes && !first_to_end_after(entries, kept, entry.symbol.address))
            entry.symbol.bytes =
                infer_bytes(&entry, next < array->len ? entries[next].symbol.address : UINT64_MAX,
                            unwind_index, has_full_symbols);
        if (!entry.symbol.bytes)
            continue;
        entry.outer = first_to_end_after(entries, kept, end_of(&entry));
        entries[++kept] = entry;
    }
    g_array_set_size(array, kept + 1);
}

/* Adds what has no ELF symbol. A stub outranks the name that mold gives it. */
static void add_derived(struct symbol_table *table, const struct elf_file *file,
                        bool has_full_symbols)
{
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct symbol));
    add_plt_stubs(symbols, file, table, table->names);
    if (!has_full_symbols)
        add_go_functions(symbols, file);
    for (unsigned index = 0; index < symbols->len; index++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, index);
        struct symbol *known = (struct symbol *)symbol_table_find(table, symbol->address);
        if (known && known->address == symbol->address)
            known->bytes = MIN(known->bytes, symbol->bytes);
    }
    for (unsigned index = 0; index < symbols->len; index++) {
        struct elf_symbol entry = {.symbol = g_array_index(symbols, struct symbol, index),
                                   .exported = true};
        g_array_append_val(table->entries, entry);
    }
    if (symbols->len)
        seal(table->entries, (struct elf_section){0}, false);
}

struct symbol_table *symbol_table_create(const struct elf_file *file,
                                         const struct elf_file *debug_file)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->entries = g_array_set_size(g_array_new(false, true, sizeof(struct elf_symbol)), 1);
    table->names = g_string_chunk_new(4096);
    bool has_full_symbols = file && add_elf_symbols(table->entries, file, table->names);
    has_full_symbols |= debug_file && add_elf_symbols(table->entries, debug_file, table->names);
    if (file && !has_full_symbols && (table->mini_debug_file = open_mini_debug_file(file)))
        has_full_symbols = add_elf_symbols(table->entries, table->mini_debug_file, table->names);
    seal(table->entries, file ? elf_file_section(file, ".eh_frame_hdr") : (struct elf_section){0},
         has_full_symbols);
    if (file)
        add_derived(table, file, has_full_symbols);
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->entries);
    g_string_chunk_free(table->names);
    elf_file_close(table->mini_debug_file);
    g_free(table);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct elf_symbol *entries = (const void *)table->entries->data;
    uint32_t low = 0, high = table->entries->len;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(entries[middle].symbol.address <= address ? &low : &high) = middle;
    }
    uint32_t row = first_to_end_after(entries, low, address);
    return row ? &entries[row].symbol : NULL;
}
