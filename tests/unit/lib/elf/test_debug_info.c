#include <gelf.h>
#include <inttypes.h>
#include <string.h>

#include "lib/elf/dwarf/debug_info.h"
#include "lib/elf/elf_file.h"
#include "tests/support/binaries.h"

struct subject {
    struct elf_file *file;
    struct text_pool *texts;
    struct demangler *demangler;
    struct debug_info *info;
    GArray *frames;
    GElf_Shdr code;
};

static struct subject open_subject(const char *path)
{
    struct subject subject = {.file = elf_file_open(path), .texts = text_pool_create()};
    subject.demangler = demangler_create(subject.texts);
    subject.info = debug_info_create(subject.file, subject.texts, subject.demangler);
    subject.frames = g_array_new(false, true, sizeof(struct source_frame));
    Elf *elf = subject.file->elf;
    size_t names;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (g_str_equal(elf_strptr(elf, names, gelf_getshdr(section, &subject.code)->sh_name),
                        ".text"))
            break;
    return subject;
}

static void close_subject(struct subject *subject)
{
    g_array_unref(subject->frames);
    debug_info_destroy(subject->info);
    demangler_destroy(subject->demangler);
    text_pool_destroy(subject->texts);
    elf_file_close(subject->file);
}

static const struct source_frame *find(struct subject *subject, uint64_t address)
{
    debug_info_find(subject->info, address, g_array_set_size(subject->frames, 0));
    return (const void *)subject->frames->data;
}

/* For each address in the code, lines that alternate between function and place, innermost first.
 */
static char **ask_llvm(const struct subject *subject, const char *path)
{
    const char *command =
        scratch_printf("seq %" PRIu64 " %" PRIu64 " | llvm-symbolizer --no-demangle --obj=\"$0\"",
                       subject->code.sh_addr, subject->code.sh_addr + subject->code.sh_size - 1);
    return g_strsplit(run("sh", "-c", command, path)->output, "\n\n", -1);
}

/* Where there is no symbol, llvm-symbolizer gives a name without its scopes. */
static void check_name(struct subject *subject, const char *name, const char *theirs, bool inlined)
{
    const char *expected = demangle(subject->demangler, text_pool_add(subject->texts, theirs));
    g_autofree char *without_clone =
        g_strndup(expected, inlined ? strlen(expected) : strcspn(expected, "."));
    g_autofree char *qualified = g_strconcat("::", without_clone, NULL);
    bool from_symbol_table = !inlined && g_str_has_prefix(theirs, "_Z");
    if (!g_str_equal(name, without_clone) && !g_str_has_suffix(name, qualified) &&
        !from_symbol_table)
        fail_test("'%s' should be '%s'\n", name, expected);
}

static void check_place(struct source_position position, const char *theirs)
{
    g_auto(GStrv) parts = g_strsplit(theirs, ":", -1);
    g_autofree char *file = g_canonicalize_filename(parts[0], "/");
    assert_int_equal(position.line, g_ascii_strtoull(parts[1], NULL, 10));
    if (position.line)
        assert_string_equal(position.file, file);
}

/* Returns how many inlined frames it compared. */
static unsigned compare_with_llvm(const char *path)
{
    require_programs("llvm-symbolizer");
    struct subject subject = open_subject(path);
    g_auto(GStrv) answers = ask_llvm(&subject, path);
    unsigned inlined = 0;
    for (uint64_t offset = 0; offset < subject.code.sh_size; offset++) {
        g_auto(GStrv) lines = g_strsplit(answers[offset], "\n", -1);
        const struct source_frame *frames = find(&subject, subject.code.sh_addr + offset);
        unsigned count = subject.frames->len;
        if (count == 0) {
            assert_true(g_str_has_suffix(lines[1], ":0:0"));
            continue;
        }
        assert_int_equal(2 * count, g_strv_length(lines));
        for (unsigned level = 0; level < count; level++) {
            char **theirs = &lines[2 * (count - 1 - level)];
            if (frames[level].name || level > 0)
                check_name(&subject, frames[level].name ?: "", theirs[0], level > 0);
            check_place(frames[level].position, theirs[1]);
        }
        inlined += count - 1;
    }
    close_subject(&subject);
    return inlined;
}

TEST(c_agrees_with_llvm_at_every_address)
{
    assert_true(compare_with_llvm(TARGET("inlined_c")) > 50);
}

TEST(cxx_agrees_with_llvm_at_every_address)
{
    assert_true(compare_with_llvm(TARGET("inlined_cxx")) > 5000);
}

TEST(address_ranges_are_not_needed_and_sections_may_be_compressed)
{
    run("objcopy", "--remove-section=.debug_aranges", "--compress-debug-sections=zlib",
        TARGET("inlined_cxx"), "squeezed");
    assert_int_equal(compare_with_llvm("squeezed"), compare_with_llvm(TARGET("inlined_cxx")));
}

TEST(dwarf_4_agrees_too)
{
    run("cc", "-O2", "-gdwarf-4", "-o", "old", (SOURCE_DIRECTORY "/tests/targets/inlined_c.c"));
    assert_true(compare_with_llvm("old") > 50);
}

TEST(a_function_without_a_symbol_is_qualified_by_its_scopes)
{
    struct subject subject = open_subject(TARGET("inlined_cxx"));
    const struct source_frame *frames = NULL;
    for (uint64_t offset = 0; offset < subject.code.sh_size; offset++) {
        frames = find(&subject, subject.code.sh_addr + offset);
        if (subject.frames->len == 3 && g_str_has_suffix(frames[2].name, "mix"))
            break;
    }
    if (!frames || subject.frames->len != 3)
        fail_test("mix is nowhere\n");
    assert_string_equal(frames[0].name, "geometry::sorted_areas");
    assert_string_equal(frames[1].name, "geometry::Shape::area");
    assert_string_equal(frames[2].name, "geometry::(anonymous namespace)::Mixer::mix");
    assert_true(g_str_has_suffix(frames[2].definition.file, "/tests/targets/inlined_cxx.cc"));
    assert_int_equal(frames[2].definition.line, 17);
    close_subject(&subject);
}

TEST(a_stripped_file_has_none)
{
    run("strip", "-o", "stripped", TARGET("inlined_c"));
    struct subject subject = open_subject("stripped");
    assert_null(subject.info);
    close_subject(&subject);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(c_agrees_with_llvm_at_every_address),
        scratch_test(cxx_agrees_with_llvm_at_every_address),
        scratch_test(address_ranges_are_not_needed_and_sections_may_be_compressed),
        scratch_test(dwarf_4_agrees_too),
        scratch_test(a_function_without_a_symbol_is_qualified_by_its_scopes),
        scratch_test(a_stripped_file_has_none),
    };
    return run_test_group(tests);
}
