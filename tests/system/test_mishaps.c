/* Ways in which other profilers have failed their users, each from start to finish. A cost that
 * grows during a run is a matter of speed, so `make bench` checks that one. */
#include <signal.h>
#include <unistd.h>

#include "tests/support/binaries.h"
#include "tests/support/cost.h"
#include "tests/support/stress.h"
#include "tests/support/users.h"

TEST(a_hanging_threaded_test_run_ends_on_time_with_data_and_leaves_nothing_burning)
{
    struct child *recorder =
        run(STOPFRAME, "record", EVERY_TICK, "-v", "-d", "1", "--", TARGET("test_run"));
    assert_false(is_alive((pid_t)number_after(recorder->errors, "] process ")));
    assert_contains(recorder->errors, "the duration is up");
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";suite::wait_for_fixture"), 0.9,
                   1);
}

TEST(a_recorder_that_is_killed_keeps_its_data)
{
    struct child *recorder = start(STOPFRAME, "record", "-d", "1000", "--", TARGET("test_run"));
    await_stops(20);
    kill(-recorder->pid, SIGKILL);
    child_finish(recorder);
    assert_contains(folded_report(RECORDING, "cpu"), ";suite::wait_for_fixture");
}

TEST(a_program_that_lives_on_signals_and_timers_is_attached_by_name_and_goes_on)
{
    /* Its sender is a fork of it, so the name is one that only the parent is given. */
    const char *name = scratch_printf("sfsignals%d", getpid());
    struct child *target = start_target(TARGET("signal_driven"), "0", name);
    run(STOPFRAME, "record", EVERY_TICK, "-n", name, "-F", "1000", "-d", "1");
    assert_matches(folded_report(RECORDING, "cpu"), "^_start;.*;serve;.*on_queued");
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
}

TEST(a_32_bit_program_is_sampled_within_the_budget_and_the_sampler_explains_itself)
{
    require_architecture("x86_64");
    struct child *target = start_target(TARGET("varied-32"));
    struct child *recorder = attach(target, "-F", "100000", "-vv", "--log", LOG);
    struct cost_meter meter = cost_meter_start(recorder, target->pid);
    await_stops(read_facts(RECORDING).totals.stops + 500);
    expect_cost_within(meter, 0.05, 2);
    assert_contains(end_recorder(recorder)->errors, "keep the overhead within 5%");
    child_expect(target, 0);
    const char *folded = folded_report(RECORDING, "cpu");
    /* The 32-bit C library's memcpy has a wrong table, so a few stacks are cut there. */
    assert_between(folded_share(folded, "^[^[].*;work;"), 0.9, 1);
    assert_matches(folded, "^[^[].*;work;.*raise;.*;handler");
    assert_matches(
        scratch_read(LOG, NULL),
        "attached, to tick(.|\n)*varied-32: opened(.|\n)*running; held for(.|\n)*ended: ");
    assert_int_equal(count_in_log("dropped to keep the budget"), 1);
}

TEST(a_plain_attach_gives_exact_cpu_time_with_no_privilege)
{
    run("cp", STOPFRAME, TARGET("split"), ".");
    const char *drop = unprivileged_prefix();
    /* The recorder is the target's parent, as Yama may require. The target starts out stopped. */
    const char *script = "sh -c 'kill -STOP $$; exec ./split 1000' & echo pid $! ready; "
                         "exec ./stopframe record --max-overhead 100 -p $!";
    struct child *recorder = start("sh", "-c", "exec $0 sh -c \"$1\"", drop, script);
    pid_t target = (pid_t)number_after(child_await_output(recorder, "ready"), "pid ");
    await(threads_in_state(target, "T") == 1 && read_facts(RECORDING).totals.samples > 0);
    kill(target, SIGCONT);
    child_expect(recorder, 0);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_weight(folded, "") / number_after(recorder->output, "cpu "), 0.97, 1.01);
    assert_between(folded_share(folded, "^_start;.*;main;"), 0.9, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_hanging_threaded_test_run_ends_on_time_with_data_and_leaves_nothing_burning),
        scratch_test(a_recorder_that_is_killed_keeps_its_data),
        scratch_test(a_program_that_lives_on_signals_and_timers_is_attached_by_name_and_goes_on),
        scratch_test(a_32_bit_program_is_sampled_within_the_budget_and_the_sampler_explains_itself),
        scratch_test(a_plain_attach_gives_exact_cpu_time_with_no_privilege),
    };
    return run_test_group(tests);
}
