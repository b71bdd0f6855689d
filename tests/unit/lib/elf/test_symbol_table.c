#include <inttypes.h>
#include <string.h>

#include "lib/elf/symbols/symbol_loader.h"
#include "tests/support/binaries.h"

/* The way to build for the machine's second architecture, or else one more for its first. */
#define OTHER_WAY BY_ARCHITECTURE("-m32", "-mno-outline-atomics")
#define BRANCH_MARKS BY_ARCHITECTURE("-fcf-protection", "-mbranch-protection=standard")
#define SIGNED_STUBS "-Wl,-z,force-bti,-z,pac-plt"
#define CALL BY_ARCHITECTURE("call", "\tbl")
#define CALL_TARGETS "sed -n 's/.*" CALL "[ \t]*\\([0-9a-f]\\+\\) .*/\\1/p'"
/* The size of the shortest instruction. */
#define STEP BY_ARCHITECTURE(1, 4)

/* The name at each of count steps from an address, with a space after it; "-" for none. */
static const char *names_from(const char *path, uint64_t address, unsigned count)
{
    struct elf_file *file = elf_file_open(path);
    struct symbol_table *table = symbol_table_load(file, NULL);
    GString *names = g_string_new(NULL);
    for (unsigned offset = 0; offset < count; offset++) {
        const struct symbol *symbol = symbol_table_find(table, address + (uint64_t)offset * STEP);
        g_string_append_printf(names, "%s ", symbol ? symbol->name : "-");
    }
    symbol_table_destroy(table);
    elf_file_close(file);
    return scratch_keep(g_string_free(names, false));
}

TEST(handwritten_symbols_cover_their_code_and_no_more)
{
    shell("cc -shared -o library $SOURCES/naming/handwritten.s; strip -o stripped library");
    uint64_t start = address_of("library", "untyped", NULL);
    assert_string_equal(names_from("library", start, 13),
                        "untyped untyped unsized unsized enclosing enclosing nested enclosing - "
                        "framed framed - public ");
    assert_string_equal(names_from("stripped", start, 13),
                        "- - - - enclosing enclosing nested enclosing - framed framed - public ");
}

TEST(dynamic_symbols_need_no_section_headers)
{
    require_programs("llvm-objcopy");
    for (const char *const *options = ARGUMENTS(
             "-Wl,--hash-style=gnu", OTHER_WAY " -Wl,--hash-style=gnu", "-Wl,--hash-style=sysv");
         *options; options++) {
        shell(scratch_printf("cc %s -shared -o library $SOURCES/naming/handwritten.s;"
                             "llvm-objcopy --strip-sections library bare",
                             *options));
        assert_string_equal(names_from("bare", address_of("library", "enclosing", NULL), 9),
                            "enclosing enclosing nested enclosing - - - - public ");
    }
}

TEST(the_c_library_goes_by_its_public_names)
{
    const char *library = shell("cc -print-file-name=libc.so.6 | tr -d '\\n'");
    for (const char *const *name = ARGUMENTS("read", "malloc", "free", "lseek", "fopen", "raise",
                                             "pthread_mutex_lock", "nanosleep");
         *name; name++) {
        const char *line = shell(scratch_printf("nm -D %s | grep ' %s@@'", library, *name));
        assert_string_equal(names_from(library, g_ascii_strtoull(line, NULL, 16), 1),
                            scratch_printf("%s ", *name));
    }
}

TEST(mini_debug_info_names_local_functions)
{
    require_programs("xz");
    shell("objcopy --only-keep-debug $TARGETS/inlined_c mini; strip -S mini; xz mini;"
          "strip -o bare $TARGETS/inlined_c;"
          "objcopy --add-section .gnu_debugdata=mini.xz bare program");
    uint64_t address = address_of(TARGET("inlined_c"), "outer", NULL);
    assert_string_equal(names_from("bare", address, 1), "- ");
    assert_string_equal(names_from("program", address, 1), "outer ");
}

/* The object file's relocations say whom main calls, and the program's code says where. */
static void check_stubs(const char *linker, const char *compiling, const char *linking)
{
    const char *pairs = shell(scratch_printf(
        "cc -O1 -fno-builtin %s -c $SOURCES/naming/calls.c;"
        "cc -fuse-ld=%s %s %s -o program calls.o; strip -K indirect -o stripped program;"
        "objdump -dr --disassemble=main calls.o | grep -A1 '" CALL "[ \t]*[0-9a-f]' |"
        "  awk '/R_(386|X86|AARCH64)/ { sub(/-0x.*/, \"\", $3); print $3 }' >names;"
        "objdump -d --disassemble=main program | " CALL_TARGETS " |"
        "  paste -d ' ' - names | grep -v get_pc_thunk",
        compiling, linker, compiling, linking));
    unsigned count = 0;
    for (const char *line = pairs; *line; line = strchr(line, '\n') + 1, count++) {
        char *name;
        uint64_t address = g_ascii_strtoull(line, &name, 16);
        const char *stub = scratch_printf("%.*s@plt ", (int)strcspn(name + 1, "\n"), name + 1);
        for (const char *const *path = ARGUMENTS("program", "stripped"); *path; path++)
            if (!g_str_equal(names_from(*path, address + 5, 1), stub) ||
                !g_str_equal(names_from(*path, address, 1), stub))
                fail_test("%s %s %s: %s at %" PRIx64 " of %s should be %s\n", linker, compiling,
                          linking, names_from(*path, address, 1), address, *path, stub);
    }
    assert_int_equal(count, 5);
}

static void check_linker(const char *linker, const char *with_branch_marks)
{
    require_programs(scratch_printf("ld.%s", linker));
    for (const char *const *way = ARGUMENTS("", OTHER_WAY); *way; way++) {
        check_stubs(linker, scratch_printf("%s -fPIC", *way), "-pie");
        check_stubs(linker, scratch_printf("%s -fPIC", *way), "-pie -Wl,-z,now");
        check_stubs(linker, scratch_printf("%s -fno-pic", *way), "-no-pie");
        check_stubs(linker, scratch_printf("%s -fPIC " BRANCH_MARKS, *way), with_branch_marks);
    }
}

TEST(stubs_by_bfd_are_named)
{
    check_linker("bfd", BY_ARCHITECTURE("-Wl,-z,ibtplt", SIGNED_STUBS));
}

TEST(stubs_by_gold_are_named)
{
    check_linker("gold", "");
}

TEST(stubs_by_lld_are_named)
{
    check_linker("lld", BY_ARCHITECTURE("-Wl,-z,force-ibt", SIGNED_STUBS));
}

TEST(stubs_by_mold_are_named)
{
    check_linker("mold", BY_ARCHITECTURE("-Wl,-z,ibtplt", ""));
}

TEST(stubs_in_a_static_program_are_named)
{
    const char *call =
        shell("cc -O1 -fno-builtin -static -o program $SOURCES/naming/calls.c;"
              "objdump -d --disassemble=main program | " CALL_TARGETS " | sed -n 2p");
    assert_string_equal(names_from("program", g_ascii_strtoull(call, NULL, 16), 1),
                        "indirect@plt ");
}

TEST(stripped_go_has_the_names_of_its_symbols)
{
    require_programs("go");
    shell("export GOCACHE=$PWD/cache GOPROXY=off GOTOOLCHAIN=local;"
          "go build -o program $SOURCES/naming/shapes.go; strip -o stripped program");
    for (const char *const *name = ARGUMENTS("main.main", "runtime.mallocgc", "runtime.main");
         *name; name++) {
        uint64_t bytes, address = address_of("program", *name, &bytes);
        assert_string_equal(names_from("stripped", address, 1), scratch_printf("%s ", *name));
        assert_string_equal(names_from("stripped", address, bytes / STEP),
                            names_from("program", address, bytes / STEP));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(handwritten_symbols_cover_their_code_and_no_more),
        scratch_test(dynamic_symbols_need_no_section_headers),
        scratch_test(the_c_library_goes_by_its_public_names),
        scratch_test(mini_debug_info_names_local_functions),
        scratch_test(stubs_by_bfd_are_named),
        scratch_test(stubs_by_gold_are_named),
        scratch_test(stubs_by_lld_are_named),
        scratch_test(stubs_by_mold_are_named),
        scratch_test(stubs_in_a_static_program_are_named),
        scratch_test(stripped_go_has_the_names_of_its_symbols),
    };
    return run_test_group(tests);
}
