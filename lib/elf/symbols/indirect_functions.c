#include "lib/elf/symbols/indirect_functions.h"

#include "lib/arch/decoder.h"
#include "lib/base/compare.h"
#include "lib/elf/segments.h"
#include "lib/elf/symbols/function_ranges.h"

enum {
    MAX_RESOLVERS = 4096 /* bounds the time that a damaged file can take */
};

static void add_results(GArray *found, const struct elf_file *file,
                        const struct symbol_table *table, struct decoder *decoder,
                        const struct symbol *resolver)
{
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(uint64_t));
    decoder->architecture->resolver_results(decoder, segments_around(file, resolver->address),
                                            resolver->address, resolver->address + resolver->bytes,
                                            results);
    for (unsigned index = 0; index < results->len; index++) {
        uint64_t address = g_array_index(results, uint64_t, index);
        struct symbol function = function_ranges_in_index(file, address);
        function.name = resolver->name;
        if (function.address == address && !symbol_table_find(table, address))
            g_array_append_val(found, function);
    }
}

static int compare_symbols(const void *left_pointer, const void *right_pointer)
{
    const struct symbol *left = left_pointer, *right = right_pointer;
    return COMPARE(left->address, right->address) ?: strcmp(left->name, right->name);
}

static void add_joined(GArray *symbols, GArray *found, GStringChunk *names)
{
    g_array_sort(found, compare_symbols);
    const struct symbol *all = (const void *)found->data;
    for (unsigned next = 0; next < found->len;) {
        struct symbol function = all[next];
        g_autoptr(GString) name = g_string_new(function.name);
        while (++next < found->len && all[next].address == function.address)
            if (!g_str_equal(all[next].name, all[next - 1].name))
                g_string_append_printf(name, "/%s", all[next].name);
        function.name = g_string_chunk_insert(names, g_string_append(name, IFUNC_SUFFIX)->str);
        g_array_append_val(symbols, function);
    }
}

void add_implementations(GArray *symbols, const struct elf_file *file, struct symbol_table *table)
{
    const struct architecture *architecture = elf_architecture(file);
    struct decoder decoder;
    if (!architecture)
        return;
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct symbol));
    unsigned resolvers = 0;
    for (uint32_t row = 1; row < table->entries->len && resolvers < MAX_RESOLVERS; row++) {
        const struct symbol_entry *entry = &g_array_index(table->entries, struct symbol_entry, row);
        if (!entry->indirect)
            continue;
        if (resolvers++ == 0 && !decoder_init(&decoder, architecture, NULL))
            return;
        add_results(found, file, table, &decoder, &entry->symbol);
    }
    if (resolvers > 0)
        decoder_deinit(&decoder);
    add_joined(symbols, found, table->names);
}
