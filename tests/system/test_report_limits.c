/* Small valid recordings that ask for a great deal. */
#include <string.h>

#include "lib/elf/elf_file.h"
#include "lib/record/reader/reader.h"
#include "tests/support/synthetic.h"

/* A small stack shows up any recursion over the frames. */
static struct child *report(int status, const char *options)
{
    return run_expecting(status, "sh", "-c", "ulimit -s 512; exec $0 report $1", STOPFRAME,
                         options);
}

static void check_refused(const char *options, const char *complaint)
{
    struct child *child = report(1, options);
    assert_contains(child->errors, complaint);
    assert_string_equal(child->output, "");
}

/* Two functions that call each other to the greatest depth, with a sample at each. */
static void record_chain(size_t name_bytes)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    synthetic_location(recording, scratch_keep(g_strnfill(name_bytes, 'a')));
    synthetic_location(recording, scratch_keep(g_strnfill(name_bytes, 'b')));
    for (uint64_t stack = 0; stack < RECORD_MAX_STACK_DEPTH;) {
        stack = synthetic_frame(recording, stack, 1 + stack % 2);
        synthetic_run(recording, stack, 1);
    }
    synthetic_end(recording);
}

TEST(a_deep_chain_is_shown_unless_the_work_is_its_square)
{
    record_chain(8);
    assert_matches(report(0, "")->output, "^50.0% .* 100.0%  aaaaaaaa ");
    assert_matches(report(0, "-v functions")->output, "^50.0% .* 99.9%  bbbbbbbb ");
    assert_matches(report(0, "-v modules")->output, "^100.0% .* 100.0%  app ");
    assert_between(strlen(report(0, "-v tree -t 0")->output), 16384 * 30, 16384 * 60);
    assert_matches(report(0, "-v callers --depth 3")->output, "2 more paths");
    check_refused("-v callers", "narrow it with --depth");
    check_refused("-f folded", "the folded stacks would take more than");
}

TEST(huge_names_cannot_be_repeated_without_end)
{
    record_chain(RECORD_MAX_TEXT_BYTES);
    assert_between(strlen(report(0, "")->output), 2 * 16384, 40 * 16384);
    check_refused("-v tree", "narrow it with --limit");
    assert_between(strlen(report(0, "-v tree --limit 10")->output), 10 * 16384, 11 * 16384);
}

TEST(a_huge_path_is_not_repeated_for_each_address)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    const char *path = scratch_keep(g_strnfill(RECORD_MAX_TEXT_BYTES, 'p'));
    recording->module = emit(recording, RECORD_MODULE, .module = {.path = path});
    for (int count = 0; count < 1000; count++)
        synthetic_run(recording, synthetic_stack(recording, ";"), 1);
    synthetic_end(recording);
    assert_between(strlen(report(0, "-f folded")->output), 1000 * 500, 1000 * 600);
}

/* Of the first addresses of a module, the one with the most inlined calls. */
static uint64_t most_inlined_address(const struct record *module)
{
    struct synthetic *recording = synthetic_begin("probe.rec");
    uint64_t number = synthetic_add(recording, *module), best = 0;
    for (uint64_t address = 1; address < 0x4000; address++) {
        emit(recording, RECORD_FUNCTION,
             .function = {number, address, 1, scratch_printf("%u", (unsigned)address)});
        uint64_t location = emit(recording, RECORD_LOCATION, .location = {number, address, 0});
        synthetic_run(recording, synthetic_frame(recording, 0, location), 1);
    }
    synthetic_end(recording);
    g_auto(GStrv) lines = g_strsplit(report(0, "-f folded probe.rec")->output, "\n", -1);
    unsigned most = 0;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) frames = g_strsplit(*line, ";", -1);
        if (g_strv_length(frames) > most) {
            most = g_strv_length(frames);
            best = g_ascii_strtoull(*line, NULL, 10);
        }
    }
    assert_true(most >= 8);
    return best;
}

TEST(inlined_calls_cannot_multiply_the_tree_without_end)
{
    struct elf_file *file = elf_file_open(TARGET("inlined_cxx"));
    struct record module = {RECORD_MODULE, .module = {MODULE_FILE, TARGET("inlined_cxx"),
                                                      scratch_printf("%s", file->build_id)}};
    elf_file_close(file);
    uint64_t address = most_inlined_address(&module);
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t number = synthetic_add(recording, module);
    uint64_t location = emit(recording, RECORD_LOCATION, .location = {number, 0, address});
    for (int chain = 0; chain < 12; chain++) {
        uint64_t stack = synthetic_stack(recording, scratch_printf("chain%d", chain));
        for (int depth = 1; depth < RECORD_MAX_STACK_DEPTH; depth++)
            stack = synthetic_frame(recording, stack, location);
        synthetic_run(recording, stack, 1);
    }
    synthetic_end(recording);
    check_refused("", "call paths, which is the limit");
}

TEST(merged_times_cannot_overflow)
{
    struct synthetic *recording = synthetic_begin("a.rec");
    synthetic_run(recording, synthetic_stack(recording, "main"), RECORDING_MAX_TOTAL);
    synthetic_end(recording);
    assert_string_equal(report(0, "-f folded a.rec a.rec")->output, "main 144115188075855872\n");
    assert_contains(report(0, "a.rec")->output, "72057594038 s");
    g_autoptr(GString) many = g_string_new(NULL);
    for (int count = 0; count < 300; count++)
        g_string_append(many, " a.rec");
    check_refused(many->str, "cannot merge a.rec");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_deep_chain_is_shown_unless_the_work_is_its_square),
        scratch_test(huge_names_cannot_be_repeated_without_end),
        scratch_test(a_huge_path_is_not_repeated_for_each_address),
        scratch_test(inlined_calls_cannot_multiply_the_tree_without_end),
        scratch_test(merged_times_cannot_overflow),
    };
    return run_test_group(tests);
}
