/* The C library, rebuilt from the memory of the test's own process. */
#include <gnu/libc-version.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/elf/segments.h"
#include "lib/elf/symbols/elf_symbols.h"
#include "lib/elf/symbols/symbol_loader.h"
#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/loaded_image.h"
#include "sampler/target/procfs/process.h"
#include "tests/support/testing.h"

static struct code_entry entry_around(const GArray *entries, uint64_t address)
{
    for (unsigned index = 0; index < entries->len; index++) {
        struct code_entry code = g_array_index(entries, struct code_entry, index);
        if (address >= code.maps.start && address < code.maps.end)
            return code;
    }
    fail_test("the address is in no mapping\n");
}

TEST(a_rebuilt_file_has_the_build_id_and_the_dynamic_symbols)
{
    g_autofree char *maps = procfs_read(getpid(), "maps", NULL);
    g_autoptr(GArray) entries = code_maps_parse(maps, live_memory(getpid()));
    uint64_t function = (uint64_t)gnu_get_libc_version, offset = 0;
    struct code_entry libc = entry_around(entries, function);
    struct elf_file *file =
        loaded_image_read(live_memory(getpid()), libc.header_address, &libc.maps);
    struct elf_file *original = elf_file_open(libc.maps.path);
    assert_non_null(file);
    assert_non_null(original);
    assert_string_equal(file->build_id, original->build_id);
    assert_int_equal(segments_build_id(file).address, segments_build_id(original).address);

    uint64_t bias = libc.header_address;
    struct symbol_table *symbols = symbol_table_load(file, NULL);
    const struct symbol *symbol = symbol_table_find(symbols, function - bias);
    assert_string_equal(symbol ? symbol->name : "", "gnu_get_libc_version");
    assert_string_equal(variable_search(file, (uint64_t)stdin + 8 - bias, &offset) ?: "",
                        "_IO_2_1_stdin_");
    assert_int_equal(offset, 8);
    symbol_table_destroy(symbols);
    elf_file_close(original);
    elf_file_close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rebuilt_file_has_the_build_id_and_the_dynamic_symbols),
    };
    return run_test_group(tests);
}
