/* Symbols, PLT stubs, Go's function table and links to debug files, in any ELF file. */
#include "lib/elf/compression.h"
#include "lib/elf/search/debug_links.h"
#include "lib/elf/symbols/symbol_loader.h"
#include "tests/fuzz/fuzzer.h"

enum {
    ADDRESSES = 0x3000,
    STEP = 7,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_file *file = elf_file_from_memory(g_memdup2(data, size), size);
    if (!file)
        return 0;
    struct symbol_table *table = symbol_table_load(file, NULL);
    for (uint64_t address = 0; address < ADDRESSES; address += STEP) {
        const struct symbol *symbol = symbol_table_find(table, address);
        g_assert(!symbol ||
                 (address - symbol->address < symbol->bytes && strlen(symbol->name) > 0));
    }
    symbol_table_destroy(table);
    g_autofree char *identity = NULL;
    if (supplement_link_of(file, &identity))
        is_supplement(file, identity);
    decompress_debug_sections(file, NULL);
    elf_file_close(file);
    return 0;
}
