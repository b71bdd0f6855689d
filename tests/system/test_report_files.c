/* What a report takes from the binaries that a recording names, and when it must not. */
#include "lib/elf/elf_file.h"
#include "tests/support/synthetic.h"

#define WITH_INLINES "^outer;middle;inner \\d+$"

static const char *absolute(const char *path)
{
    return scratch_keep(g_canonicalize_filename(path, NULL));
}

/* Samples every byte of `outer` in ./program, as if it had been recorded under that name. */
static void record_outer(const char *recorded_name, const char *path)
{
    char *size;
    const char *line = run("sh", "-c", "nm -S program | grep ' outer$'")->output;
    uint64_t address = g_ascii_strtoull(line, &size, 16), bytes = g_ascii_strtoull(size, NULL, 16);
    struct elf_file *file = elf_file_open("program");
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t module = emit(recording, RECORD_MODULE,
                           .module = {MODULE_FILE, absolute(path), file->build_id, file->file_bytes,
                                      file->modified_unix_ns});
    elf_file_close(file);
    emit(recording, RECORD_FUNCTION, .function = {module, address, bytes, recorded_name});
    for (uint64_t offset = 0; offset < bytes; offset++) {
        uint64_t location = emit(recording, RECORD_LOCATION, .location = {module, 1, offset});
        synthetic_run(recording, synthetic_frame(recording, 0, location), 10);
    }
    synthetic_end(recording);
}

static struct child *fold(void)
{
    return run(STOPFRAME, "report", "--format", "folded");
}

static void check_not_used(bool warned)
{
    struct child *child = fold();
    assert_matches(child->output, "\\Aouter \\d+\n\\z");
    if (warned)
        assert_contains(child->errors, "/program is not the file that was recorded");
    else
        assert_string_equal(child->errors, "");
}

TEST(debug_info_adds_inlined_calls_and_lines)
{
    run("cp", TARGET("inlined_c"), "program");
    record_outer("outer", "program");
    assert_matches(fold()->output, WITH_INLINES);
    const char *functions = run(STOPFRAME, "report", "--view", "functions")->output;
    assert_matches(functions, " inner \\(inlined\\) +inlined_c.c:6 +program$");
    assert_matches(functions, " 100.0% +outer +inlined_c.c:21 +program$");
}

TEST(symbols_or_debug_info_name_what_the_recording_did_not)
{
    run("cp", TARGET("inlined_c"), "program");
    record_outer("", "program");
    run("strip", "--strip-debug", "program");
    assert_matches(fold()->output, "\\Aouter \\d+\n\\z");
    run("objcopy", "--strip-symbol=outer", TARGET("inlined_c"), "program");
    assert_matches(fold()->output, WITH_INLINES);
    run("strip", "program");
    assert_matches(fold()->output, "\\Aprogram\\+0x[0-9a-f]+ \\d+\n\\z");
}

TEST(a_file_with_another_build_id_is_not_used)
{
    run("cp", TARGET("inlined_c"), "program");
    record_outer("outer", "program");
    run("cp", TARGET("inlined_cxx"), "program");
    check_not_used(true);
    run("rm", "program");
    check_not_used(false);
}

TEST(without_a_build_id_size_and_time_decide)
{
    run("objcopy", "--remove-section=.note.gnu.build-id", TARGET("inlined_c"), "program");
    record_outer("outer", "program");
    assert_matches(fold()->output, WITH_INLINES);
    run("touch", "--date=2001-01-01", "program");
    check_not_used(true);
}

TEST(a_fifo_a_directory_or_a_huge_file_is_passed_over)
{
    run("cp", TARGET("inlined_c"), "program");
    run("sh", "-c", "mkfifo fifo; mkdir directory; truncate --size=100G huge");
    for (const char *const *path = ARGUMENTS("fifo", "directory", "huge"); *path; path++) {
        record_outer("outer", *path);
        check_not_used(false);
    }
}

TEST(a_file_under_thousands_of_names_is_opened_once)
{
    run("cp", TARGET("inlined_cxx"), "program");
    struct elf_file *file = elf_file_open("program");
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    for (unsigned count = 0; count < 8192; count++) {
        g_autoptr(GString) path = g_string_new(absolute("."));
        for (unsigned bits = count; bits; bits /= 2)
            g_string_append(path, bits % 2 ? "/." : "//.");
        g_string_append(path, "/program");
        recording->module =
            emit(recording, RECORD_MODULE, .module = {MODULE_FILE, path->str, file->build_id});
        synthetic_run(recording, synthetic_stack(recording, "work"), 1);
    }
    elf_file_close(file);
    synthetic_end(recording);
    struct child *child = run(STOPFRAME, "report", "--view", "modules");
    assert_string_equal(child->errors, ""); /* it would warn on opening its 4,096th file */
    assert_contains(child->output, " found ");
    assert_lacks(child->output, "file missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(debug_info_adds_inlined_calls_and_lines),
        scratch_test(symbols_or_debug_info_name_what_the_recording_did_not),
        scratch_test(a_file_with_another_build_id_is_not_used),
        scratch_test(without_a_build_id_size_and_time_decide),
        scratch_test(a_fifo_a_directory_or_a_huge_file_is_passed_over),
        scratch_test(a_file_under_thousands_of_names_is_opened_once),
    };
    return run_test_group(tests);
}
