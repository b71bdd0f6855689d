/* Waits that are far shorter than a tick have the time that the scheduler's accounts give them. */
#include "tests/support/observe.h"
#include "tests/support/runs.h"

/* The share of the waiting thread's life in a row of the causes, or in all of them. */
static double wait_share(const char *output, const char *cause)
{
    const char *tid = scratch_printf("%.0f", number_after(output, "tid"));
    const char *report =
        cause ? run(STOPFRAME, "report", "--thread", tid, "--view", "waits", "--table", "causes",
                    "--format", "csv")
                    ->output
              : run(STOPFRAME, "report", "--thread", tid, "--mode", "wait", "--format", "folded")
                    ->output;
    return (cause ? csv_number(without_returns(report), cause, "wait_us")
                  : folded_weight(report, "")) /
           number_after(output, "life");
}

/* Returns the program's output. */
static const char *expect_own_accounts(const char *kind, const char *amount, const char *rivals)
{
    const char *output =
        run(STOPFRAME, "record", "--", TARGET("waiter"), kind, amount, "2000", rivals)->output;
    double life_us = number_after(output, "life"), waits_for_core = wait_share(output, "runnable");
    assert_between(waits_for_core - number_after(output, "queued") / life_us, -0.05, 0.05);
    assert_between(wait_share(output, NULL) - waits_for_core -
                       number_after(output, "blocked") / life_us,
                   -0.05, 0.05);
    return output;
}

static void make_data_on_disk(void)
{
    if (g_str_has_prefix(run("stat", "-f", "-c", "%T", ".")->output, "tmpfs") ||
        child_finish(start("dd", "if=/dev/urandom", "of=data", "bs=1M", "count=16", "oflag=direct"))
                ->status != 0)
        skip_because("TMPDIR is not on a disk with direct I/O");
}

TEST(small_direct_reads_wait_for_the_disk_and_not_for_a_core)
{
    make_data_on_disk();
    const char *output = expect_own_accounts("disk", "4096", "0");
    assert_between(wait_share(output, "disk") -
                       number_after(output, "blocked") / number_after(output, "life"),
                   -0.08, 0.08);
}

TEST(direct_reads_get_the_kernels_time_although_many_ticks_in_them_are_lost)
{
    make_data_on_disk();
    run(STOPFRAME, "record", "-F", "500", EVERY_TICK, "--", TARGET("waiter"), "disk", "4096",
        "5000", "0");
    struct recording_facts facts = read_facts(RECORDING);
    if (facts.totals.cpu_us < 1500000)
        skip_because("this disk is too slow for the kernel's count to tell");
    double kernel_share = 1 - (double)facts.user_us / (double)facts.totals.cpu_us;
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";wait_for_disk") - kernel_share,
                   -0.1, 0.15);
}

TEST(waits_on_a_socket_are_told_from_those_for_a_shared_core)
{
    expect_own_accounts("socket", "20", "1");
}

TEST(waits_on_a_lock_have_their_time)
{
    expect_own_accounts("lock", "500", "0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(small_direct_reads_wait_for_the_disk_and_not_for_a_core),
        scratch_test(direct_reads_get_the_kernels_time_although_many_ticks_in_them_are_lost),
        scratch_test(waits_on_a_socket_are_told_from_those_for_a_shared_core),
        scratch_test(waits_on_a_lock_have_their_time),
    };
    return run_test_group(tests);
}
