/* A thread runs on while an interrupt is on its way, and the next system call catches it. */
#include "tests/support/observe.h"
#include "tests/support/synthetic.h"

/* From another core, the call gets about half on a VM. It deserves a twentieth. */
TEST(precise_stops_give_a_frequent_call_its_own_share)
{
    struct child *target = start_target(TARGET("frequent_calls"));
    struct child *recorder = attach(target, "--precise", EVERY_TICK, "-F", "500");
    await_stops(1200);
    end_recorder(recorder);
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, ";call\\b"), 0, 0.25);
    assert_between(folded_share(folded, ";work\\b"), 0.7, 1);
    struct recording_facts facts = read_facts(RECORDING);
    assert_between((double)facts.user_us / (double)facts.totals.cpu_us, 0.5, 1.1);
}

/* Ten seconds, in which nine samples in ten are in a call. */
static void record_calls(uint64_t user_us, bool skidded)
{
    struct synthetic *recording = synthetic_begin(RECORDING);
    uint64_t work = synthetic_stack(recording, "main;work"),
             in_call = synthetic_stack(recording, "main;read"),
             call = emit(recording, RECORD_CALL, .call = {"read"});
    for (unsigned tick = 0; tick < 1000; tick++) {
        synthetic_tick(recording, 10000);
        if (tick % 10 == 9)
            emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_RUNNING, work, 10000});
        else
            emit(recording, RECORD_SAMPLE,
                 .sample = {1, THREAD_RUNNING, in_call, 10000, .call = call, .queued = skidded});
    }
    emit(recording, RECORD_PROCESS_CPU, .process_cpu = {1, 10000000, user_us});
    synthetic_end(recording);
}

static const char *summary_of_calls(uint64_t user_us, const char *mode)
{
    record_calls(user_us, false);
    return run(STOPFRAME, "report", "--mode", mode)->output;
}

TEST(the_summary_warns_where_the_kernel_counts_far_less_as_its_own)
{
    assert_matches(summary_of_calls(6000000, "cpu"),
                   "^Trust .*given 90.0% of all CPU time, .* counts 40.0% .*--precise");
    assert_lacks(summary_of_calls(6000000, "wall"), "--precise");
    assert_lacks(summary_of_calls(1500000, "cpu"), "--precise");
    assert_lacks(summary_of_calls(0, "cpu"), "--precise");
}

TEST(a_skidded_sample_draws_wall_time_but_no_cpu_time)
{
    record_calls(0, true);
    assert_between(folded_weight(folded_report(RECORDING, "cpu"), "work"), 10000000, 10000000);
    assert_between(folded_share(folded_report(RECORDING, "wall"), "read"), 0.9, 0.91);
    assert_contains(run(STOPFRAME, "report")->output, "rest on 100 running samples");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(precise_stops_give_a_frequent_call_its_own_share),
        scratch_test(the_summary_warns_where_the_kernel_counts_far_less_as_its_own),
        scratch_test(a_skidded_sample_draws_wall_time_but_no_cpu_time),
    };
    return run_test_group(tests);
}
