/* The debug info of code that a linker discarded or folded is not believed. */
#include "lib/elf/dwarf/debug_info.h"
#include "lib/elf/symbols/symbol_loader.h"
#include "tests/support/binaries.h"

/* The function that a name or a line of discarded.c belongs to. */
static const char *owner_of_name(const char *name)
{
    if (!name || g_str_has_suffix(name, "$thunk")) /* the linker's own code */
        return "nothing";
    if (g_str_equal(name, "main"))
        return "kept";
    return scratch_printf("%.*s", (int)strcspn(name, "_"), name);
}

static const char *owner_of_line(struct source_position position)
{
    if (!position.file)
        return "nothing";
    if (g_str_has_suffix(position.file, "twins.c"))
        return position.line < 200 ? "left" : "right";
    return g_str_has_suffix(position.file, "kept.c") ? "kept" : "dropped";
}

/* Returns the number of inlined calls. */
static unsigned check_frames(const GArray *frames, const char *symbol)
{
    const char *owner = owner_of_name(symbol);
    if (!g_strv_contains((const char *[]){"kept", "left", "right", NULL}, owner)) {
        assert_int_equal(frames->len, 0);
        return 0;
    }
    assert_true(frames->len > 0);
    const struct source_frame *frame = (const void *)frames->data;
    if (frame->outranks_symbol && !g_str_equal(owner, "kept"))
        owner = g_str_has_prefix(frame->name, "left") ? "left" : "right";
    else
        assert_string_equal(frame->name, symbol);
    for (unsigned level = 0; level < frames->len; level++) {
        assert_string_equal(owner_of_name(frame[level].name), owner);
        assert_string_equal(owner_of_line(frame[level].position), owner);
    }
    return frames->len - 1;
}

static void check_program(void)
{
    struct elf_file *file = elf_file_open("program");
    struct text_pool *texts = text_pool_create();
    struct demangler *demangler = demangler_create(texts);
    struct debug_info *info = debug_info_create(file, texts, demangler);
    struct symbol_table *symbols = symbol_table_load(file, NULL);
    struct elf_section code = elf_file_section(file, ".text");
    g_autoptr(GArray) frames = g_array_new(false, true, sizeof(struct source_frame));
    unsigned inlined = 0;
    for (uint64_t address = code.address; address < code.address + code.length; address++) {
        const struct symbol *symbol = symbol_table_find(symbols, address);
        debug_info_find(info, address, g_array_set_size(frames, 0));
        inlined += check_frames(frames, symbol ? symbol->name : NULL);
    }
    assert_true(inlined > 50);
    symbol_table_destroy(symbols);
    debug_info_destroy(info);
    demangler_destroy(demangler);
    text_pool_destroy(texts);
    elf_file_close(file);
}

static void check_linkers(const char *compiler)
{
    static const char *const linkers[] = {
        "bfd",
        "gold",
        "lld",
        "mold",
        "gold -Wl,--icf=all",
        "lld -Wl,--icf=all",
        "mold -Wl,--icf=all",
    };
    require_programs("gcc clang ld.gold ld.lld mold");
    shell(scratch_printf("for unit in 1 2; do %s -O1 -fPIE -ffunction-sections -DUNIT=$unit"
                         " -c -o $unit.o $SOURCES/naming/discarded.c; done",
                         compiler));
    for (size_t index = 0; index < 2 * G_N_ELEMENTS(linkers); index++) {
        const char *link =
            scratch_printf("%s 1.o 2.o -o program -Wl,--gc-sections %s -fuse-ld=%s", compiler,
                           index % 2 ? "-no-pie" : "-pie", linkers[index / 2]);
        print_message("%s\n", link);
        shell(link);
        check_program();
    }
}

TEST(gcc_with_dwarf_4)
{
    check_linkers("gcc -gdwarf-4");
}

TEST(gcc_with_dwarf_5)
{
    check_linkers("gcc -gdwarf-5");
}

TEST(gcc_for_i386)
{
    require_architecture("x86_64");
    check_linkers("gcc -m32 -g");
}

TEST(clang_with_dwarf_4)
{
    check_linkers("clang -gdwarf-4");
}

TEST(clang_with_dwarf_5)
{
    check_linkers("clang -gdwarf-5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(gcc_with_dwarf_4),   scratch_test(gcc_with_dwarf_5),
        scratch_test(gcc_for_i386),       scratch_test(clang_with_dwarf_4),
        scratch_test(clang_with_dwarf_5),
    };
    return run_test_group(tests);
}
