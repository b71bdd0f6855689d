/* What a recording says about programs whose true answer is known. */
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/accuracy.h"
#include "tests/support/cost.h"
#include "tests/support/stress.h"

enum {
    SLEEPER_THREADS = 9,
    /* With so many, a share may be 3.6 points off at most. */
    SAMPLES = 5000,
};

TEST(a_launched_program_gives_its_shares_and_its_total)
{
    struct child *recorder = start(STOPFRAME, "record", HIGH_RATE, "--", TARGET("split"));
    await_running_samples(SAMPLES);
    expect_cpu_total(child_expect(recorder, 0));
    expect_split_shares();
}

static void expect_split_when_attached(struct child *target, struct child *recorder,
                                       unsigned samples)
{
    await_running_samples(samples);
    end_recorder(recorder);
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
    expect_split_shares();
}

TEST(attaching_gives_the_same_profile_as_launching)
{
    struct child *target = start_target(TARGET("split"));
    expect_split_when_attached(target, attach(target, HIGH_RATE), SAMPLES);
}

TEST(the_classic_mode_gives_the_same_profile)
{
    struct child *target = start_target(TARGET("split"));
    expect_split_when_attached(
        target, attach(target, HIGH_RATE, "--stop=all", "--unwind=libunwind"), SAMPLES);
}

TEST(where_a_thread_was_once_stopped_it_still_draws_cpu_time_on_a_shared_core)
{
    const char *core = scratch_printf("%d", sched_getcpu());
    struct child *target = start_target("taskset", "-c", core, TARGET("split"));
    struct child *recorder = start("taskset", "-c", core, STOPFRAME, "record", "-vv", "--log", LOG,
                                   EVERY_TICK, "-F", "1000", "-p", target->pid_text);
    for (int round = 0; round < 20; round++) {
        await_in_log(target, "running", count_in_log("running") + 2);
        unsigned stopped = count_in_log(": stopped");
        kill(target->pid, SIGSTOP);
        await_in_log(target, ": stopped", stopped + 1);
        kill(target->pid, SIGCONT);
    }
    expect_split_when_attached(target, recorder, 2000);
    assert_int_equal(count_in_log(": woken"), 0);
}

TEST(cpu_time_from_before_the_attach_is_left_out)
{
    struct child *target = start_target(
        "sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done; echo ready; read x");
    child_expect(attach(target, "-d", "0.2"), 0);
    assert_between(read_facts(RECORDING).totals.cpu_us, 0, 20000);
}

TEST(several_processes_are_sampled_together)
{
    struct child *busy = start_target(TARGET("split")), *idle = start_target(TARGET("sleepers"));
    struct child *recorder = start(STOPFRAME, "record", "-p",
                                   scratch_printf("%d,%d,%d", busy->pid, idle->pid, busy->pid));
    await_stops(20);
    child_expect(busy, 0);
    child_expect(idle, 0);
    child_expect(recorder, 0);
    assert_int_equal(read_facts(RECORDING).totals.threads, 1 + SLEEPER_THREADS);
    assert_matches(folded_report(RECORDING, "wall"), "in_epoll(.|\n)*sixty|sixty(.|\n)*in_epoll");
}

TEST(threads_that_come_and_go_are_seen)
{
    expect_cpu_total(run(STOPFRAME, "record", EVERY_TICK, "-F", "500", "--",
                         TARGET("serial_threads"), "5", "250000"));
    assert_int_equal(read_facts(RECORDING).totals.threads, 6);
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";run_one"), 0.8, 1);
    assert_contains(run(STOPFRAME, "report", "--view", "threads")->output, "runner");
}

/* A thread that has exited stays in the count until its tracer, here the test, reaps it. */
TEST(a_thread_that_replaces_an_exiting_one_between_two_ticks_is_seen)
{
    struct child *target = start_target(TARGET("replaced_thread"));
    pid_t first = (pid_t)number_after(child_await_output(target, "ready"), "thread ");
    assert_int_equal(ptrace(PTRACE_SEIZE, first, 0, 0), 0);
    child_send(target, "x");
    await(threads_in_state(target->pid, "Z") == 1);
    struct child *recorder = attach(target, EVERY_TICK, "-F", "10");
    await_ticks(3);
    assert_int_equal(waitpid(first, NULL, __WALL), first);
    child_send(target, "x");
    await(read_facts(RECORDING).totals.threads == 2);
    end_recorder(recorder);
}

TEST(threads_that_live_between_ticks_appear_as_unsampled)
{
    expect_cpu_total(
        run(STOPFRAME, "record", "-F", "5", "--", TARGET("serial_threads"), "1000", "500"));
    assert_between(folded_share(folded_report(RECORDING, "cpu"), "^\\[unsampled\\]"), 0.8, 1);
}

static struct child *start_sleepers(const char *program)
{
    struct child *target = start_target(program);
    await(threads_in_state(target->pid, "S") == SLEEPER_THREADS);
    return target;
}

static void expect_whole_sleepers(void)
{
    static const char *const stacks[] = {
        "start_thread;in_epoll;wait_for_events;epoll_p?wait",
        "start_thread;in_large_frame;(__\\w+;)*read",
        "start_thread;under_pushed_arguments;with_nine_arguments;pause",
        "start_thread;under_alloca;wait_with_alloca;epoll_p?wait",
        "start_thread;in_own_alloca;(__\\w+;)*read",
        "start_thread;in_condition;pthread_cond_wait",
        "start_thread;in_sleep;nanosleep",
        "start_thread;in_alternate_stack;raise;.*;sleeping_handler;pause",
        "^_start;.*;main;await_end_of_input;(__\\w+;)*read",
    };
    const char *folded = folded_report(RECORDING, "wait");
    double duration_us = (double)read_facts(RECORDING).totals.duration_us;
    for (size_t index = 0; index < G_N_ELEMENTS(stacks); index++) {
        /* Without the C library's debug file its own static functions have no names. */
        g_autoptr(GString) pattern = g_string_new(stacks[index]);
        g_string_replace(pattern, "start_thread", "^[^[;][^;]*;[^;]+", 1);
        if (folded_weight(folded, pattern->str) < 0.5 * duration_us)
            fail_test("too little of %s in:\n%.900s\n", stacks[index], folded);
    }
    assert_between(folded_weight(folded, "") / duration_us / SLEEPER_THREADS, 0.9, 1.001);
}

/* A stop wakes a sleeper. The rate is low so that it is asleep again at the next tick, even if it
 * has to wait for a core. */
TEST(sleepers_have_whole_stacks_however_they_were_built)
{
    const char *programs[] = {TARGET("sleepers"), TARGET("sleepers-framed"),
                              TARGET("sleepers-unoptimized") AND_32_BIT("sleepers")};
    for (size_t index = 0; index < G_N_ELEMENTS(programs); index++) {
        unlink(RECORDING);
        struct child *target = start_sleepers(programs[index]);
        uint64_t before = count_switches(target->pid);
        struct child *recorder = attach(target, EVERY_TICK, "-F", "10");
        await_ticks(12);
        end_recorder(recorder);
        uint64_t switches = count_switches(target->pid) - before;
        child_expect(target, 0);
        expect_whole_sleepers();
        /* Only the one whose frame cannot be inferred is stopped, once, and falls asleep again. */
        assert_in_range(read_facts(RECORDING).totals.stops, 0, 1);
        assert_in_range(switches, 0, 2);
    }
}

TEST(a_sleeper_in_a_leaf_has_its_true_caller)
{
    static const char *const stacks[] = {
        ";directly;called;syscall\\b",
        ";in_thread_function;syscall\\b",
        ";after_tail_call;called;syscall\\b",
        ";in_second_call;has_two_calls;syscall\\b",
        ";over_stale_frames;has_unused_locals;syscall\\b",
        ";for_mutex;\\w*pthread_mutex_lock;",
        ";by_pointer;second_task;syscall\\b",
        ";main;syscall\\b",
    };
    struct child *target = start_target(TARGET("leaf_sleepers"));
    await(threads_in_state(target->pid, "S") == G_N_ELEMENTS(stacks) + 1);
    struct child *recorder = attach(target, EVERY_TICK);
    const char *unstoppable = BY_ARCHITECTURE(
        "^[^[].*;by_pointer_in_epoll;task_in_epoll;syscall\\b", "^\\[truncated\\];syscall\\b");
    for (size_t index = 0; index < G_N_ELEMENTS(stacks); index++)
        await_stack("wait", scratch_printf("^[^[].*%s", stacks[index]));
    await_ticks(50);
    end_recorder(recorder);
    child_expect(target, 0);
    const char *folded = folded_report(RECORDING, "wall");
    assert_between(folded_share(folded, unstoppable) * (G_N_ELEMENTS(stacks) + 1), 0.9, 2);
    assert_lacks(folded, "first_task");
    assert_lacks(folded, "descend");
    /* Only the one that was called through a pointer needs a stop. */
    assert_in_range(read_facts(RECORDING).totals.stops, 0, 1);
}

TEST(the_classic_mode_stops_sleepers_in_harmless_calls_only)
{
    struct child *target = start_sleepers(TARGET("sleepers"));
    struct child *recorder = attach(target, EVERY_TICK, "--stop=all", "--unwind=libunwind");
    await_ticks(100);
    end_recorder(recorder);
    child_expect(target, 0);
    expect_whole_sleepers();
    struct sampling_totals totals = read_facts(RECORDING).totals;
    assert_between((double)totals.stops / (double)totals.ticks, 3, SLEEPER_THREADS - 2);
    assert_int_equal(totals.cost.repaired_calls, 0);
}

TEST(a_stack_is_named_by_the_program_that_ran_at_its_time)
{
    run(STOPFRAME, "record", EVERY_TICK, "--", "sh", "-c", "sleep 0.3; exec \"$0\" 300",
        TARGET("split"));
    const char *folded = folded_report(RECORDING, "wall");
    assert_matches(folded, ";wait[34]");
    assert_matches(folded, "^_start;.*;main;sixty");
    assert_true(folded_weight(folded, "(sh\\+0x.*sixty|main;sixty.*wait)") == 0);
}

TEST(sleeps_at_one_place_are_told_apart_by_their_callers)
{
    run(STOPFRAME, "record", "--", TARGET("same_place"));
    const char *folded = folded_report(RECORDING, "wall");
    assert_between(folded_weight(folded, "^_start;.*;main;directly;rest;"), 300000, 500000);
    assert_between(folded_weight(folded, "^_start;.*;main;by_pointer;rest;"), 300000, 500000);
    assert_between(folded_weight(folded, "^_start;.*;main;by_pointer_again;rest;"), 300000, 500000);
}

TEST(a_main_thread_that_comes_to_be_spared_leaves_its_time_to_no_function)
{
    run(STOPFRAME, "record", "--spare-main-thread", "--", TARGET("edge_cases"), "late-sibling");
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "^\\[unsampled\\]"), 0.6, 0.8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_launched_program_gives_its_shares_and_its_total),
        scratch_test(attaching_gives_the_same_profile_as_launching),
        scratch_test(the_classic_mode_gives_the_same_profile),
        scratch_test(where_a_thread_was_once_stopped_it_still_draws_cpu_time_on_a_shared_core),
        scratch_test(cpu_time_from_before_the_attach_is_left_out),
        scratch_test(several_processes_are_sampled_together),
        scratch_test(threads_that_come_and_go_are_seen),
        scratch_test(a_thread_that_replaces_an_exiting_one_between_two_ticks_is_seen),
        scratch_test(threads_that_live_between_ticks_appear_as_unsampled),
        scratch_test(sleepers_have_whole_stacks_however_they_were_built),
        scratch_test(a_sleeper_in_a_leaf_has_its_true_caller),
        scratch_test(the_classic_mode_stops_sleepers_in_harmless_calls_only),
        scratch_test(a_stack_is_named_by_the_program_that_ran_at_its_time),
        scratch_test(sleeps_at_one_place_are_told_apart_by_their_callers),
        scratch_test(a_main_thread_that_comes_to_be_spared_leaves_its_time_to_no_function),
    };
    return run_test_group(tests);
}
