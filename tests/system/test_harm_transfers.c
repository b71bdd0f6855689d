/* Transfers are not cut short, and finishing one never hurts a correct program. */
#include <signal.h>
#include <unistd.h>

#include "tests/support/binaries.h"
#include "tests/support/stress.h"

/* A back-off is counted in ticks. */
#define SHORT_BACKOFF "-F20000"

static const char *const events[] = {"reset",  "closed-pipe",   "shutdown",
                                     "signal", "signal-socket", "ignored-signals"};

TEST(the_targets_pass_when_run_bare)
{
    for (char **kind = output_lines(TARGET("transfers")); *kind; kind++)
        run(TARGET("transfers"), *kind);
    for (size_t index = 0; index < G_N_ELEMENTS(events); index++)
        run(TARGET("cut_transfer"), events[index]);
    run(TARGET("cut_transfer"), "hold");
}

static void expect_every_kind_finished(const char *program)
{
    for (char **kind = output_lines(program); *kind; kind++) {
        print_message("%s\n", *kind);
        struct child *target = start_target(program, *kind);
        struct child *recorder = attach_stressing(target, SHORT_BACKOFF);
        await_in_log(target, "transfer finished", 10);
        child_expect(target, 0);
        assert_lacks(child_expect(recorder, 0)->errors, "returned early");
        assert_between(folded_share(folded_report(RECORDING, "wall"), "^\\[truncated"), 0, 0.1);
    }
}

TEST(every_kind_of_transfer_is_finished_and_its_bytes_arrive_once)
{
    expect_every_kind_finished(TARGET("transfers"));
}

TEST(transfers_are_finished_in_a_program_with_frame_pointers)
{
    expect_every_kind_finished(TARGET("transfers-framed"));
}

TEST(transfers_are_finished_in_a_32_bit_program)
{
    require_architecture("x86_64");
    expect_every_kind_finished(TARGET("transfers-32"));
}

TEST(without_repair_each_kind_comes_back_short)
{
    for (char **kind = output_lines(TARGET("transfers")); *kind; kind++) {
        struct child *target = start_target(TARGET("transfers"), *kind);
        assert_contains(child_expect(attach_stressing(target, "--no-repair"), 0)->errors,
                        "not repaired");
        assert_contains(child_expect(target, 1)->errors, "noticed");
    }
}

TEST(dd_gets_all_its_random_bytes_at_a_lower_rate_of_stops)
{
    const char *errors = run(STOPFRAME, "record", EVERY_TICK, "--", "dd", "if=/dev/urandom",
                             "of=/dev/null", "bs=1M", "count=300")
                             ->errors;
    assert_contains(errors, "300+0 records in");
    struct sampling_totals totals = read_facts(RECORDING).totals;
    assert_true(totals.cost.repaired_calls > 0);
    assert_true(totals.cost.repaired_calls <= 1 + totals.duration_us / 50000);
}

TEST(naturally_short_results_stay_as_they_are)
{
    struct child *target = start_target(TARGET("short_reads"));
    struct child *recorder = attach_stressing(target, NULL);
    await_stops(3000);
    child_expect(target, 0);
    assert_lacks(child_expect(recorder, 0)->errors, "returned early");
}

static void expect_edge_case_unharmed(const char *kind, const char *logged, unsigned times)
{
    run(TARGET("edge_cases"), kind);
    struct child *target = start_target(TARGET("edge_cases"), kind);
    struct child *recorder = attach_stressing(target, "-vv");
    await_in_log(target, logged, times);
    child_expect(target, 0);
    child_expect(recorder, 0);
}

TEST(a_copy_is_left_short_under_a_file_size_limit)
{
    expect_edge_case_unharmed("size-limit", "copy_file_range; it is left", 100);
}

TEST(a_filter_on_flags_is_not_set_off)
{
    expect_edge_case_unharmed("filter-on-flags", "transfer finished", 10);
}

TEST(a_read_is_not_finished_past_urgent_data)
{
    expect_edge_case_unharmed("urgent-data", "in recvfrom", 200);
}

static void expect_event_as_bare(const char *program, const char *event, const char *filter)
{
    struct child *target = start_target(program, event, "sampled", filter);
    struct child *recorder = attach_stressing(target, NULL);
    child_expect(target, 0);
    child_expect(recorder, 0);
    assert_true(count_in_log("the rest is issued") > 0);
}

TEST(resets_closed_pipes_and_signals_end_a_repair_as_they_would_the_call)
{
    static const char *const programs[] = {TARGET("cut_transfer") AND_32_BIT("cut_transfer")};
    for (size_t index = 0; index < G_N_ELEMENTS(events); index++)
        for (size_t program = 0; program < G_N_ELEMENTS(programs); program++)
            expect_event_as_bare(programs[program], events[index], NULL);
}

TEST(under_seccomp_a_repair_makes_no_call_but_the_threads_own)
{
    for (size_t index = 0; index < G_N_ELEMENTS(events); index++)
        expect_event_as_bare(TARGET("cut_transfer"), events[index], "filtered");
}

/* Returns the recorder, which has been sent the signal while a transfer was blocked in repair. */
static struct child *end_during_repair(const char *event, int signal)
{
    struct child *target = start_target(TARGET("cut_transfer"), event, "sampled");
    struct child *recorder = attach_stressing(target, NULL);
    child_await_output(target, "stuck");
    kill(-recorder->pid, signal);
    child_finish(recorder);
    await(!is_traced(target->pid));
    child_expect(target, 0);
    return recorder;
}

TEST(a_transfer_blocked_at_the_end_gets_its_true_count_and_the_user_is_told)
{
    assert_contains(end_during_repair("hold", SIGINT)->errors, "1 transfer still blocked");
    assert_contains(end_during_repair("hold-socket", SIGINT)->errors, "1 transfer still blocked");
}

TEST(a_killed_recorder_leaves_a_blocked_transfer_its_true_count)
{
    assert_int_equal(end_during_repair("hold", SIGKILL)->status, 128 + SIGKILL);
    assert_int_equal(end_during_repair("hold-socket", SIGKILL)->status, 128 + SIGKILL);
}

TEST(writes_to_sockets_are_finished_where_descriptors_may_not_be_borrowed)
{
    const char *const kinds[] = {"write-unix", "writev-tcp", "send", "sendmsg", "sendfile"};
    for (size_t index = 0; index < G_N_ELEMENTS(kinds); index++) {
        unlink(LOG);
        struct child *target = start_target(TARGET("transfers"), kinds[index]);
        struct child *recorder =
            start(WITHOUT_KERNEL_STACKS, TARGET("forbidding"), "pidfd_getfd", "errno", STOPFRAME,
                  "record", HIGH_RATE, "--no-children", "--log", LOG, "-p", target->pid_text);
        await_in_log(target, "transfer finished", 10);
        child_expect(target, 0);
        assert_lacks(child_expect(recorder, 0)->errors, "returned early");
    }
}

static uint64_t disturbed_calls(struct recording_facts facts)
{
    return facts.totals.cost.repaired_calls + facts.totals.cost.unrepaired_calls;
}

static struct recording_facts record_on_one_core(const char *kind)
{
    unlink(RECORDING);
    /* There the thread cannot run between the look and the stop. */
    struct child *target = start_target("taskset", "-c", core_number(0), TARGET("transfers"), kind);
    await(number_after(scratch_read(scratch_printf("/proc/%d/schedstat", target->pid), NULL), "") >
          2e8);
    struct child *recorder = attach(target, "-F", "1000", EVERY_TICK, "--no-children");
    await_ticks(1500);
    end_recorder(recorder);
    child_expect(target, 0);
    return read_facts(RECORDING);
}

TEST(a_look_at_the_kernel_stack_keeps_stops_out_of_writes_which_still_get_their_time)
{
    require_kernel_stacks();
    const char *const kinds[] = {"write-pipe", "write-terminal", "writev-tcp", "sendmsg"};
    for (size_t index = 0; index < G_N_ELEMENTS(kinds); index++) {
        /* The look misses a call that was preempted before its stack shows what it writes to, once
         * in some thousands of ticks. Without the look, every recording has disturbed calls. */
        struct recording_facts facts = record_on_one_core(kinds[index]);
        for (int retry = 0; retry < 3 && disturbed_calls(facts) > 0; retry++)
            facts = record_on_one_core(kinds[index]);
        assert_int_equal(disturbed_calls(facts), 0);
        double kernel_share = 1 - (double)facts.user_us / (double)facts.totals.cpu_us;
        assert_between(folded_share(folded_report(RECORDING, "cpu"), ";by_") - kernel_share, -0.2,
                       0.2);
    }
}

TEST(without_that_look_stops_back_off_and_the_report_says_so)
{
    struct child *target = start_target(TARGET("transfers"), "write-pipe");
    struct child *recorder = attach_stressing(target, NULL);
    await_in_log(target, "transfer finished", 5);
    end_recorder(recorder);
    child_expect(target, 0);
    struct sampling_totals totals = read_facts(RECORDING).totals;
    assert_true(totals.cost.repaired_calls <= 1 + (totals.ticks + totals.dropped_ticks) / 400);
    assert_matches(run(STOPFRAME, "report")->output,
                   scratch_printf("^Backed off +from transfers \\(%d\\)", target->pid));
}

TEST(a_thread_that_is_found_blocked_in_a_write_is_spared_only_until_it_computes)
{
    struct child *target = start_target(TARGET("edge_cases"), "write-once");
    struct child *recorder = start(WITHOUT_KERNEL_STACKS, STOPFRAME, "record", EVERY_TICK,
                                   "--no-children", "-p", target->pid_text);
    await_stack("wait", "write_once;write");
    child_expect(target, 0);
    child_expect(recorder, 0);
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";write_once"), 0.7, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_targets_pass_when_run_bare),
        scratch_test(every_kind_of_transfer_is_finished_and_its_bytes_arrive_once),
        scratch_test(transfers_are_finished_in_a_program_with_frame_pointers),
        scratch_test(transfers_are_finished_in_a_32_bit_program),
        scratch_test(without_repair_each_kind_comes_back_short),
        scratch_test(dd_gets_all_its_random_bytes_at_a_lower_rate_of_stops),
        scratch_test(naturally_short_results_stay_as_they_are),
        scratch_test(a_copy_is_left_short_under_a_file_size_limit),
        scratch_test(a_filter_on_flags_is_not_set_off),
        scratch_test(a_read_is_not_finished_past_urgent_data),
        scratch_test(resets_closed_pipes_and_signals_end_a_repair_as_they_would_the_call),
        scratch_test(under_seccomp_a_repair_makes_no_call_but_the_threads_own),
        scratch_test(a_transfer_blocked_at_the_end_gets_its_true_count_and_the_user_is_told),
        scratch_test(a_killed_recorder_leaves_a_blocked_transfer_its_true_count),
        scratch_test(writes_to_sockets_are_finished_where_descriptors_may_not_be_borrowed),
        scratch_test(
            a_look_at_the_kernel_stack_keeps_stops_out_of_writes_which_still_get_their_time),
        scratch_test(without_that_look_stops_back_off_and_the_report_says_so),
        scratch_test(a_thread_that_is_found_blocked_in_a_write_is_spared_only_until_it_computes),
    };
    return run_test_group(tests);
}
