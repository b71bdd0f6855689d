/* Generated code that is named in a jitdump file, or not at all. */
#include "tests/support/observe.h"

#define report(...) run(STOPFRAME, "report", "--width", "0", __VA_ARGS__)->output

static struct child *start_jit(void)
{
    run("gcc", "-iquote", SOURCE_DIRECTORY, "-o", "jit",
        (SOURCE_DIRECTORY "/tests/stacks/jitdump.c"));
    return start_target("./jit");
}

static void record_stops(struct child *target)
{
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_stops(100);
    end_recorder(recorder);
}

TEST(code_that_has_moved_keeps_its_name_and_its_lines)
{
    record_stops(start_jit());
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";main;update \\(game.lua:7\\)$"),
                   0.9, 1);
    assert_matches(report("--view", "lines"), "^ *(9\\d|100)\\.\\d% .* game\\.lua:12 +update ");
}

TEST(a_damaged_file_names_nothing)
{
    struct child *target = start_jit();
    run("sh", "-c", "printf x | dd of=jit-1.dump conv=notrunc");
    record_stops(target);
    assert_between(
        folded_share(folded_report(RECORDING, "cpu"), ";main;\\[anonymous\\]\\+0x\\w+000$"), 0.9,
        1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(code_that_has_moved_keeps_its_name_and_its_lines),
        scratch_test(a_damaged_file_names_nothing),
    };
    return run_test_group(tests);
}
