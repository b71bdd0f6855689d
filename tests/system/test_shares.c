/* With no option, CPU time is divided as the program's own clock divides it. */
#include "tests/support/accuracy.h"
#include "tests/support/users.h"

#define SHARES TARGET("shares")
#define OFTEN "-F", "1000", EVERY_TICK
#define SHORT_CALL "1000"
/* 4.5 standard errors of 2,000 samples are 5 points. The rest allows for the target's own timing of
 * parts that last a microsecond. Stops from another core miss by tens of points. */
#define TOLERANCE 0.08

static void expect_own_shares(struct child *target, struct child *recorder)
{
    static const char *const parts[] = {"in_kernel", "just_after", "just_before"};
    await(read_facts(RECORDING).totals.cpu_us > 2500000 &&
          read_facts(RECORDING).totals.ticks > 2000);
    end_recorder(recorder);
    const char *output = child_expect(target, 0)->output, *folded = folded_report(RECORDING, "cpu");
    double own_sum = 0, sum = folded_weight(folded, ";(in_kernel|just_after|just_before)\\b");
    for (size_t index = 0; index < G_N_ELEMENTS(parts); index++)
        own_sum += number_after(output, parts[index]);
    for (size_t index = 0; index < G_N_ELEMENTS(parts); index++) {
        double own = number_after(output, parts[index]) / own_sum;
        assert_between(folded_weight(folded, scratch_printf(";%s\\b", parts[index])) / sum,
                       own - TOLERANCE, own + TOLERANCE);
    }
}

static void expect_true(struct child *target)
{
    expect_own_shares(target, attach(target, OFTEN));
}

static const char *core_count(void)
{
    return scratch_printf("%u", g_get_num_processors());
}

TEST(a_frequent_call_and_the_code_after_it_get_their_own_shares)
{
    expect_true(start_target(SHARES, "1", SHORT_CALL));
}

TEST(shares_are_true_where_the_target_has_all_the_cores_and_precise_changes_nothing)
{
    struct child *target = start_target(SHARES, core_count(), SHORT_CALL, "pinned");
    expect_own_shares(target, attach(target, OFTEN, "--precise"));
}

TEST(shares_are_true_where_a_thread_migrates)
{
    expect_true(start_target(SHARES, "1", SHORT_CALL, "migrating"));
}

TEST(shares_are_true_for_an_ordinary_user_who_is_nice)
{
    require_users();
    require_classic_ptrace();
    struct child *target = start_target(AS(ALICE), install_copy(SHARES), "1", SHORT_CALL);
    expect_own_shares(target, start(AS(ALICE), "nice", "-n", "5", "./stopframe", "record", "-p",
                                    target->pid_text, OFTEN));
}

TEST(code_under_a_lock_gets_no_more_than_its_equal_on_a_crowded_core)
{
    expect_true(start_target("taskset", "-c", core_number(0), SHARES, "4", "10000", "lock"));
}

TEST(a_call_that_outlasts_many_ticks_gets_them_all)
{
    expect_true(start_target(SHARES, "1", "30000000"));
}

TEST(the_rest_of_a_long_call_is_no_pause)
{
    struct child *target = start_target(SHARES, "1", "50000000");
    child_expect(attach(target, "-d", "2", EVERY_TICK), 0);
    child_expect(target, 0);
    assert_true(read_facts(RECORDING).totals.stops >= 10);
    /* The calls take a third of the time. */
    assert_between(read_facts(RECORDING).totals.overhead, 0, 0.1);
}

TEST(on_a_shared_core_a_long_call_gets_its_share_of_the_wait_for_the_core)
{
    start_target("taskset", "-c", core_number(0), TARGET("split"));
    struct child *target = start_target("taskset", "-c", core_number(0), SHARES, "1", "30000000");
    child_expect(attach(target, OFTEN, "-d", "4"), 0);
    child_expect(target, 0);
    const char *cpu = folded_report(RECORDING, "cpu"), *wall = folded_report(RECORDING, "wall");
    assert_between(folded_weight(wall, ";in_kernel") / folded_weight(wall, ";work") -
                       folded_share(cpu, ";in_kernel"),
                   -0.1, 0.1);
}

#define RECORD STOPFRAME, "record", "-F", "4000", EVERY_TICK, "--"

/* Returns the summary. */
static const char *expect_split(struct child *recorder, unsigned samples)
{
    await_running_samples(samples);
    expect_cpu_total(child_expect(recorder, 0));
    expect_split_shares();
    return run(STOPFRAME, "report")->output;
}

static void expect_remote_stops(struct child *recorder)
{
    assert_matches(expect_split(recorder, 2000),
                   "^Stops +from another core for (9\\d|100)\\.\\d% of the CPU time");
}

TEST(a_core_that_stopframe_may_not_use_is_sampled_from_another)
{
    expect_remote_stops(start("taskset", "-c", core_number(0), RECORD, "taskset", "-c",
                              core_number(1), TARGET("split")));
}

TEST(a_real_time_thread_is_stopped_from_another_core)
{
    core_number(1);
    if (child_finish(start("chrt", "--fifo", "1", "true"))->status != 0)
        skip_because("real-time scheduling is not allowed");
    expect_remote_stops(start(RECORD, "chrt", "--fifo", "1", TARGET("split")));
}

TEST(an_ordinary_thread_is_stopped_from_its_own_core)
{
    struct child *recorder = start(STOPFRAME, "record", OFTEN, "--", TARGET("split"));
    assert_lacks(expect_split(recorder, 3000), "another core");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_frequent_call_and_the_code_after_it_get_their_own_shares),
        scratch_test(
            shares_are_true_where_the_target_has_all_the_cores_and_precise_changes_nothing),
        scratch_test(shares_are_true_where_a_thread_migrates),
        scratch_test(shares_are_true_for_an_ordinary_user_who_is_nice),
        scratch_test(code_under_a_lock_gets_no_more_than_its_equal_on_a_crowded_core),
        scratch_test(a_call_that_outlasts_many_ticks_gets_them_all),
        scratch_test(the_rest_of_a_long_call_is_no_pause),
        scratch_test(on_a_shared_core_a_long_call_gets_its_share_of_the_wait_for_the_core),
        scratch_test(a_core_that_stopframe_may_not_use_is_sampled_from_another),
        scratch_test(a_real_time_thread_is_stopped_from_another_core),
        scratch_test(an_ordinary_thread_is_stopped_from_its_own_core),
    };
    return run_test_group(tests);
}
