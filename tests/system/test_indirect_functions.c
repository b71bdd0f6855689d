/* Names for the implementations of indirect functions in stripped libraries. */
#include "lib/elf/symbols/symbol_loader.h"
#include "tests/support/binaries.h"

#define OTHER_WAY BY_ARCHITECTURE("-m32", "-mbranch-protection=standard")

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(table, address);
    return symbol ? symbol->name : "";
}

static void build(const char *compiler)
{
    shell(scratch_printf("%s -shared -fPIC -Wl,--build-id -o full $SOURCES/naming/indirect.c;"
                         "strip -o stripped full",
                         compiler));
}

TEST(only_what_a_resolver_returns_gets_its_name)
{
    static const char *const compilers[] = {"gcc -O0", "gcc -O2", "gcc -O2 " OTHER_WAY, "clang -O2",
                                            "clang -O2 " OTHER_WAY};
    static const char *const names[][2] = {{"scale_narrow", "scale@ifunc"},
                                           {"scale_wide", "scale@ifunc"},
                                           {"shared", "grow/scale@ifunc"},
                                           {"callback", ""}};
    require_programs("gcc clang");
    for (size_t index = 0; index < G_N_ELEMENTS(compilers); index++) {
        build(compilers[index]);
        struct elf_file *file = elf_file_open("stripped");
        struct symbol_table *table = symbol_table_load(file, NULL);
        for (size_t row = 0; row < G_N_ELEMENTS(names); row++)
            assert_string_equal(name_at(table, address_of("full", names[row][0], NULL)),
                                names[row][1]);
        symbol_table_destroy(table);
        elf_file_close(file);
    }
}

TEST(a_debug_file_improves_on_a_recorded_name)
{
    build("gcc -O2 -g");
    uint64_t address = address_of("full", "shared", NULL);
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t module =
        emit(recording, RECORD_MODULE,
             .module = {MODULE_FILE, scratch_keep(g_canonicalize_filename("stripped", NULL)),
                        build_id_of("full")});
    uint64_t function =
        emit(recording, RECORD_FUNCTION, .function = {module, address, 1, "grow/scale@ifunc"});
    uint64_t location = emit(recording, RECORD_LOCATION, .location = {module, function, 0});
    synthetic_run(recording, synthetic_frame(recording, 0, location), 10);
    synthetic_end(recording);
    assert_matches(run(STOPFRAME, "report", "--format", "folded")->output, "^grow/scale ");
    shell("cp full stripped");
    assert_matches(run(STOPFRAME, "report", "--format", "folded")->output, "^shared ");
}

static void check_library(const char *name, const char *wanted)
{
    const char *path = shell(scratch_printf("gcc -print-file-name=%s | tr -d '\\n'", name));
    struct elf_file *file = elf_file_open(path);
    struct symbol_table *table = symbol_table_load(file, NULL);
    unsigned count = 0;
    for (uint32_t row = 1; row < table->entries->len; row++)
        count += g_regex_match_simple(
            wanted, g_array_index(table->entries, struct symbol_entry, row).symbol.name, 0, 0);
    symbol_table_destroy(table);
    elf_file_close(file);
    assert_between(count, 2, 50);
}

TEST(the_c_library_needs_no_debug_file)
{
#ifdef __aarch64__
    check_library("libc.so.6", "^(memset@ifunc|__memset_.*)$");
    check_library("libc.so.6", "^(memmove@ifunc|__memmove_.*)$");
#else
    check_library("libc.so.6", "^(strcmp@ifunc|__strcmp_.*)$");
    check_library("libc.so.6", "^(memcpy/memmove@ifunc|__memmove_.*)$");
    check_library("libm.so.6", "^(sin@ifunc|__sin_.*)$");
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(only_what_a_resolver_returns_gets_its_name),
        scratch_test(a_debug_file_improves_on_a_recorded_name),
        scratch_test(the_c_library_needs_no_debug_file),
    };
    return run_test_group(tests);
}
