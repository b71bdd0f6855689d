/* The exports of recordings that are empty, or small and ask for a great deal. */
#include <stdio.h>
#include <sys/stat.h>

#include "tests/support/synthetic.h"

#define EXPORTS ARGUMENTS("pprof", "speedscope", "firefox", "callgrind")

/* A small stack shows up any recursion over the frames. */
static struct child *export(int status, const char *format)
{
    remove("out");
    return run_expecting(status, "sh", "-c", "ulimit -s 512; exec $0 report -f $1 -o out",
                         STOPFRAME, format);
}

static double exported_bytes(const char *format)
{
    struct stat status;
    assert_string_equal(export(0, format)->errors, "");
    assert_int_equal(stat("out", &status), 0);
    return (double)status.st_size;
}

static void check_refused(const char *format)
{
    assert_contains(export(1, format)->errors,
                    scratch_printf("the %s file would take more than", format));
    assert_false(g_file_test("out", G_FILE_TEST_EXISTS));
}

/* Returns the deepest stack. */
static uint64_t add_chain(struct synthetic *recording, bool sampled_throughout)
{
    uint64_t stack = 0, first = synthetic_location(recording, "a");
    synthetic_location(recording, "b");
    for (int depth = 0; depth < RECORD_MAX_STACK_DEPTH; depth++) {
        stack = synthetic_frame(recording, stack, first + depth % 2);
        if (sampled_throughout)
            synthetic_run(recording, stack, 1);
    }
    return stack;
}

static void run_new_threads(struct synthetic *recording, int count, uint64_t stack)
{
    for (int index = 0; index < count; index++)
        emit(recording, RECORD_SAMPLE,
             .sample = {synthetic_thread(recording, "worker"), THREAD_RUNNING, stack, 10});
    synthetic_tick(recording, 10);
}

TEST(the_deepest_stack_is_exported)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    synthetic_run(recording, add_chain(recording, false), 1);
    synthetic_end(recording);
    for (const char *const *format = EXPORTS; *format; format++)
        assert_between(exported_bytes(*format), 100, 16 * RECORD_MAX_STACK_DEPTH);
}

TEST(formats_that_spell_out_stacks_refuse_the_square_of_a_chain)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    add_chain(recording, true);
    add_chain(recording, true);
    synthetic_end(recording);
    check_refused("pprof");
    check_refused("speedscope");
    assert_between(exported_bytes("firefox"), 1e5, 4e6);
    assert_between(exported_bytes("callgrind"), 100, 2000);
}

TEST(a_deep_stack_is_not_repeated_for_every_thread)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    run_new_threads(recording, 20000, add_chain(recording, false));
    synthetic_end(recording);
    check_refused("pprof");
    check_refused("speedscope");
    check_refused("firefox");
    assert_between(exported_bytes("callgrind"), 100, 2000);
}

TEST(a_huge_name_is_not_repeated_for_every_thread)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    const char *name = scratch_keep(g_strnfill(RECORD_MAX_TEXT_BYTES, 'p'));
    emit(recording, RECORD_PROCESS, .process = {1, 100, .name = name});
    run_new_threads(recording, 20000, synthetic_stack(recording, "main"));
    synthetic_end(recording);
    check_refused("speedscope");
    check_refused("firefox");
    assert_between(exported_bytes("pprof"), 1e4, 1e6);
}

TEST(an_empty_export_comes_with_its_reason)
{
    synthetic_end(synthetic_begin("stopframe.rec"));
    for (const char *const *format = EXPORTS; *format; format++)
        assert_contains(export(0, *format)->errors, "warning: the recording has no samples");

    struct synthetic *recording = synthetic_begin("stopframe.rec");
    emit(recording, RECORD_SAMPLE,
         .sample = {1, THREAD_SLEEPING, synthetic_stack(recording, "main")});
    synthetic_tick(recording, 1000);
    synthetic_end(recording);
    for (const char *const *format = EXPORTS; *format; format++)
        assert_contains(export(0, *format)->errors, "warning: the target used no CPU time");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_deepest_stack_is_exported),
        scratch_test(formats_that_spell_out_stacks_refuse_the_square_of_a_chain),
        scratch_test(a_deep_stack_is_not_repeated_for_every_thread),
        scratch_test(a_huge_name_is_not_repeated_for_every_thread),
        scratch_test(an_empty_export_comes_with_its_reason),
    };
    return run_test_group(tests);
}
