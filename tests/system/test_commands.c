/* Each command once, from end to end. `make check` runs these after the unit tests. */
#include "tests/support/observe.h"
#include "tests/support/runs.h"

#define IN_MAIN "^_start;.*;main;"

TEST(record_launches_a_program_and_finds_its_work)
{
    run(STOPFRAME, "record", "--", TARGET("split"), "1000");
    assert_false(read_facts(RECORDING).cut_off);
    assert_between(folded_share(folded_report(RECORDING, "cpu"), IN_MAIN), 0.8, 1);
}

TEST(report_names_the_functions_of_an_attached_program)
{
    struct child *target = start_target(TARGET("split"));
    struct child *recorder = attach(target, "-q");
    await_stops(100);
    end_recorder(recorder);
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
    assert_matches(run(STOPFRAME, "report")->output, "^Hottest .* is in sixty");
}

TEST(dump_shows_where_threads_sleep)
{
    struct child *target = start_target(TARGET("many_sleepers"), "2");
    await(threads_in_state(target->pid, "S") == 3);
    const char *dump = run(STOPFRAME, "dump", "-p", target->pid_text)->output;
    assert_contains(dump, "sleep_at_first");
    assert_contains(dump, "main");
    child_expect(target, 0);
}

TEST(top_shows_the_function_that_works)
{
    struct child *target = start_target(TARGET("split"));
    struct child *top = start(STOPFRAME, "top", "-p", target->pid_text, "-i", "0.2");
    child_await_output(top, "sixty");
    end_recorder(top);
    child_expect(target, 0);
}

TEST(diff_tells_how_much_a_function_grew)
{
    record_run("old.rec", "main;parse=300 main;emit=100");
    record_run("new.rec", "main;parse=600 main;emit=100");
    assert_matches(diff_text("old.rec", "new.rec"), "\\+3\\.00 s .*parse");
}

TEST(doctor_finds_that_a_child_can_be_sampled)
{
    struct child *target = start_target(TARGET("split"));
    assert_contains(run(STOPFRAME, "doctor", "-p", target->pid_text)->output, "split");
    child_expect(target, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(record_launches_a_program_and_finds_its_work),
        scratch_test(report_names_the_functions_of_an_attached_program),
        scratch_test(dump_shows_where_threads_sleep),
        scratch_test(top_shows_the_function_that_works),
        scratch_test(diff_tells_how_much_a_function_grew),
        scratch_test(doctor_finds_that_a_child_can_be_sampled),
    };
    return run_test_group(tests);
}
