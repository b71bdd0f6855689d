/* Descendants, several targets, and many threads. */
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "tests/support/stress.h"

static const char *cpu_stacks(void)
{
    return folded_report(RECORDING, "cpu");
}

/* Waiting for a stack would start processes, and each new pid makes the tracer look for children.
 */
static void await_live_threads(uint64_t count)
{
    await(read_facts(RECORDING).totals.live_threads == count);
}

/* The kernel tells a parent of its children's time in hundredths of a second, of two kinds. */
static void expect_total(const struct child *recorder)
{
    double expected_us = number_after(recorder->output, "cpu ");
    assert_between(folded_weight(cpu_stacks(), ""), 0.98 * expected_us - 30000,
                   1.02 * expected_us + 30000);
}

/* Without CAP_SYS_PTRACE, the first 100 ms of each child are unsampled. */
TEST(forked_children_are_followed_and_their_time_counts_once)
{
    expect_total(
        run(STOPFRAME, "record", EVERY_TICK, "--", TARGET("forking"), "workers", "4", "800000"));
    assert_between(folded_share(cpu_stacks(), "^_start;.*;main;.*do_job"), 0.7, 1);
    assert_contains(run(STOPFRAME, "report")->output, " of 5 processes");
}

TEST(children_that_live_between_ticks_appear_as_unsampled)
{
    expect_total(
        run(STOPFRAME, "record", "-F", "2", "--", TARGET("forking"), "workers", "300", "2000"));
    assert_between(folded_share(cpu_stacks(), "^\\[unsampled\\]"), 0.6, 1);
}

TEST(time_counts_once_through_shells_when_only_some_children_are_seen)
{
    expect_total(run(STOPFRAME, "record", EVERY_TICK, "--", "sh", "-c",
                     "sh -c '\"$0\" workers 200 5000; true' \"$0\"; true", TARGET("forking")));
}

TEST(a_child_is_followed_through_exec)
{
    run(STOPFRAME, "record", EVERY_TICK, "--", "sh", "-c", "(sleep 0.3; exec \"$0\" 400); true",
        TARGET("split"));
    assert_matches(cpu_stacks(), "^_start;.*;main;sixty");
    assert_contains(run(STOPFRAME, "report", "--view", "threads", "--process", "split")->output,
                    "split");
}

TEST(no_children_leaves_them_and_their_time_out)
{
    struct child *recorder = run(STOPFRAME, "record", EVERY_TICK, "--no-children", "--",
                                 TARGET("forking"), "workers", "2", "500000");
    assert_int_equal(read_facts(RECORDING).totals.threads, 1);
    assert_between(folded_weight(cpu_stacks(), ""), 0, 200000);
    assert_contains(recorder->errors, "--no-children leaves out");
}

TEST(attaching_finds_the_descendants_that_are_there_without_their_past)
{
    struct child *target =
        start_target("sh", "-c", "\"$0\" workers 2 200000; sh -c 'echo settled; cat; true'; true",
                     TARGET("forking"));
    child_await_output(target, "settled");
    await(first_child(first_child(target->pid)) != 0);
    struct child *recorder = attach(target);
    await(read_facts(RECORDING).totals.threads == 3);
    end_recorder(recorder);
    assert_between(read_facts(RECORDING).totals.cpu_us, 0, 100000);
}

/* As pidof lists them. */
TEST(a_child_that_is_given_before_its_parent_leaves_it_no_past)
{
    struct child *target =
        start_target("sh", "-c", "sh -c \"$1\" \"$0\"; echo reaped; read line", TARGET("forking"),
                     "\"$0\" workers 2 300000; echo settled; read line");
    child_await_output(target, "settled");
    struct child *recorder = start(STOPFRAME, "record", "-p",
                                   scratch_printf("%d,%d", first_child(target->pid), target->pid));
    await_ticks(1);
    child_send(target, "\n");
    child_await_output(target, "reaped");
    end_recorder(recorder);
    assert_between(read_facts(RECORDING).totals.cpu_us, 0, 150000);
}

TEST(a_sleeping_child_that_is_too_young_to_stop_is_read_under_stop_all)
{
    struct child *recorder = start_target(STOPFRAME, "record", "--stop=all", "--", "sh", "-c",
                                          "echo ready; (read line); true");
    await_stack("wait", "read");
    child_expect(recorder, 0);
}

TEST(a_child_of_a_thread_that_was_never_seen_is_found)
{
    struct child *target = start_target(TARGET("forking"), "thread");
    struct child *recorder = attach(target, EVERY_TICK);
    await_ticks(1);
    child_send(target, "x");
    await_live_threads(2);
    await_stack("cpu", "do_job");
    end_recorder(recorder);
}

TEST(an_orphan_of_a_launched_command_is_found)
{
    struct child *recorder =
        start_target(STOPFRAME, "record", EVERY_TICK, "--", TARGET("forking"), "orphan");
    child_send(recorder, "x");
    await_live_threads(2);
    await_stack("cpu", "do_job");
    child_expect(recorder, 0);
}

TEST(a_recording_ends_with_its_command_and_names_what_outlives_it)
{
    struct child *recorder =
        run_expecting(7, STOPFRAME, "record", "--", "sh", "-c", "sleep 1000 & echo pid $!; exit 7");
    pid_t survivor = (pid_t)number_after(recorder->output, "pid ");
    assert_contains(
        recorder->errors,
        scratch_printf("1 of its descendants is still running:\n  process %d, s", survivor));
    assert_true(is_alive(survivor));
    assert_false(is_traced(survivor));
    kill(survivor, SIGKILL);
}

TEST(a_debuggers_children_can_still_ask_to_be_traced)
{
    struct child *target = start_target(TARGET("forking"), "debugger");
    struct child *recorder = attach(target, HIGH_RATE, "--log", LOG);
    await_in_log(target, "it has just started", 50);
    end_recorder(recorder);
    child_expect(target, 0);
}

TEST(attaching_to_its_own_parent_leaves_stopframe_out)
{
    run("sh", "-c", "\"$0\" record -d 0.3 -p $$; true", STOPFRAME);
    assert_int_equal(read_facts(RECORDING).totals.threads, 1);
}

static const char *copy_under_unique_name(void)
{
    const char *name = scratch_printf("tree-%d", getpid());
    assert_int_equal(symlink(TARGET("sleepers"), name), 0);
    return name;
}

TEST(all_takes_every_process_of_a_name)
{
    const char *name = copy_under_unique_name();
    start_target(scratch_printf("./%s", name));
    start_target(scratch_printf("./%s", name));
    assert_contains(run_expecting(1, STOPFRAME, "record", "-n", name)->errors, "--all");
    struct child *recorder = start(STOPFRAME, "record", "-n", name, "--all");
    await_ticks(1);
    end_recorder(recorder);
    assert_contains(run(STOPFRAME, "report")->output, " of 2 processes");
    assert_contains(run_expecting(2, STOPFRAME, "record", "-p", "1", "--all")->errors,
                    "goes with -n");
}

TEST(wait_waits_for_a_process_of_a_name)
{
    const char *name = copy_under_unique_name();
    struct child *recorder = start(STOPFRAME, "record", "-n", name, "--wait");
    await(strstr(scratch_read(recorder->errors_path, NULL), "waiting for a process named"));
    struct child *target = start_target(scratch_printf("./%s", name));
    await_stack("wait", "in_epoll");
    child_expect(target, 0);
    child_expect(recorder, 0);
}

/* A child's time before it is found has no sample, and is no evidence of system calls. */
TEST(a_forking_program_that_computes_is_not_said_to_be_in_the_kernel)
{
    run(STOPFRAME, "record", EVERY_TICK, "--", TARGET("forking"), "workers", "10", "250000");
    const char *summary = run(STOPFRAME, "report", "--width", "0")->output;
    assert_matches(summary, "^Of that .* user \\((8\\d|9\\d|100)(\\.\\d)?%");
    assert_lacks(summary, "inside system calls");
}

/* Its turn among the dormant threads would mostly come too late to find it at work. */
TEST(a_sleeper_that_wakes_among_many_is_noticed_with_few_descriptors)
{
    struct child *target = start_target(TARGET("many_sleepers"), "2000", "busy");
    await(threads_in_state(target->pid, "S") == 2001);
    struct child *recorder = start("prlimit", "--nofile=128", STOPFRAME, "record", EVERY_TICK, "-F",
                                   "20", "-p", target->pid_text);
    await_ticks(5);
    child_send(target, "x");
    child_await_output(target, "done");
    await(threads_in_state(target->pid, "S") == 2001);
    await_ticks(read_facts(RECORDING).totals.ticks + 25);
    end_recorder(recorder);
    assert_between(folded_weight(cpu_stacks(), "work_when_called"), 200000, 350000);
    assert_true(folded_weight(folded_report(RECORDING, "wait"), "sleep_at_last") > 0);
    struct sampling_totals totals = read_facts(RECORDING).totals;
    assert_int_equal(totals.threads, 2002);
    assert_between(folded_weight(folded_report(RECORDING, "wall"), "run_sleeper") /
                       (double)totals.duration_us,
                   1800, 2000.1);
}

/* At this rate the sleepers are polled at one tick in ten. Only a tick that finds the busy thread
 * on a core has to stop it. */
TEST(beside_many_sleepers_a_busy_thread_is_sampled_between_their_polls)
{
    struct child *target = start_target(TARGET("many_sleepers"), "4000", "busy");
    await(threads_in_state(target->pid, "S") == 4001);
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_ticks(5);
    struct sampling_totals before = read_facts(RECORDING).totals;
    await_ticks(before.ticks + 300);
    struct sampling_totals after = read_facts(RECORDING).totals;
    double on_core =
        (double)(after.cpu_us - before.cpu_us) / (double)(after.duration_us - before.duration_us);
    double ticks_on_core = on_core * (double)(after.ticks - before.ticks);
    assert_between((double)(after.stops - before.stops), 0.4 * ticks_on_core, INFINITY);
    child_send(target, "x");
    await_stack("wait", "sleep_at_last");
    end_recorder(recorder);
    assert_true(folded_weight(cpu_stacks(), "work_when_called") > 0);
}

TEST(a_thread_that_is_born_beside_10000_sleepers_is_found)
{
    struct child *target = start_target(TARGET("many_sleepers"), "10000");
    await(threads_in_state(target->pid, "S") == 10001);
    struct child *recorder = attach(target, EVERY_TICK);
    await(read_facts(RECORDING).totals.threads == 10001);
    await_ticks(read_facts(RECORDING).totals.ticks + 20);
    child_send(target, "n");
    await_stack("wait", "run_newborn;sleep_at_last");
    end_recorder(recorder);
    assert_between(folded_weight(cpu_stacks(), "run_newborn;work_when_called"), 100000, 350000);
}

/* The tracer polls so many threads only now and then, once it has seen each of them stay busy. */
TEST(among_many_busy_threads_one_that_forks_and_one_that_falls_asleep_are_found)
{
    unsigned busy = 16 + 2 * g_get_num_processors();
    struct child *target =
        start_target("nice", "-n", "19", TARGET("many_busy"), scratch_printf("%u", busy));
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_stops(UINT64_C(20) * busy);
    child_send(target, "f");
    await_live_threads(1 + busy + 1);
    child_send(target, "s");
    await_stack("wait", "work;fall_asleep;pause");
    await_stack("cpu", "work;work_in_child");
    end_recorder(recorder);
    child_expect(target, 0);
}

static unsigned count_descriptors(pid_t pid)
{
    g_autoptr(GDir) directory = g_dir_open(scratch_printf("/proc/%d/fd", pid), 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(directory))
        count++;
    return count;
}

TEST(processes_beyond_the_limit_of_descriptors_are_left_out_aloud)
{
    struct child *target = start_target(
        "sh", "-c", "exec 3<&0; for n in $(seq 80); do read line <&3 & done; echo ready; wait");
    struct child *recorder =
        start("prlimit", "--nofile=64", STOPFRAME, "record", EVERY_TICK, "-p", target->pid_text);
    await_ticks(3);
    assert_contains(end_recorder(recorder)->errors, "some processes were left out");
    struct sampling_totals totals = read_facts(RECORDING).totals;
    assert_between((double)totals.threads, 20, 64);
    assert_between((double)totals.whole_stacks / (double)totals.samples, 0.9, 1);
}

TEST(processes_that_have_gone_cost_no_descriptor)
{
    struct child *recorder = start(STOPFRAME, "record", HIGH_RATE, "--", "sh", "-c",
                                   "\"$0\" workers 150 3000; read line; true", TARGET("forking"));
    child_await_output(recorder, "cpu ");
    await(read_facts(RECORDING).totals.threads > 30);
    await(count_descriptors(first_child(recorder->pid)) < 14 + g_get_num_processors());
    child_expect(recorder, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(forked_children_are_followed_and_their_time_counts_once),
        scratch_test(children_that_live_between_ticks_appear_as_unsampled),
        scratch_test(time_counts_once_through_shells_when_only_some_children_are_seen),
        scratch_test(a_child_is_followed_through_exec),
        scratch_test(no_children_leaves_them_and_their_time_out),
        scratch_test(attaching_finds_the_descendants_that_are_there_without_their_past),
        scratch_test(a_child_that_is_given_before_its_parent_leaves_it_no_past),
        scratch_test(a_sleeping_child_that_is_too_young_to_stop_is_read_under_stop_all),
        scratch_test(a_child_of_a_thread_that_was_never_seen_is_found),
        scratch_test(an_orphan_of_a_launched_command_is_found),
        scratch_test(a_recording_ends_with_its_command_and_names_what_outlives_it),
        scratch_test(a_debuggers_children_can_still_ask_to_be_traced),
        scratch_test(attaching_to_its_own_parent_leaves_stopframe_out),
        scratch_test(all_takes_every_process_of_a_name),
        scratch_test(wait_waits_for_a_process_of_a_name),
        scratch_test(a_sleeper_that_wakes_among_many_is_noticed_with_few_descriptors),
        scratch_test(beside_many_sleepers_a_busy_thread_is_sampled_between_their_polls),
        scratch_test(a_thread_that_is_born_beside_10000_sleepers_is_found),
        scratch_test(among_many_busy_threads_one_that_forks_and_one_that_falls_asleep_are_found),
        scratch_test(a_forking_program_that_computes_is_not_said_to_be_in_the_kernel),
        scratch_test(processes_beyond_the_limit_of_descriptors_are_left_out_aloud),
        scratch_test(processes_that_have_gone_cost_no_descriptor),
    };
    return run_test_group(tests);
}
