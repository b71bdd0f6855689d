/* One busy thread beside thousands that sleep. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/harness/benchmark.h"

enum {
    ROUNDS = 3
};

struct costs {
    struct series held_percent, core_percent, file_kb, sleepers;
};

static struct costs measure(unsigned sleepers)
{
    struct costs costs = {0};
    struct child *target =
        start_target(TRACEABLE, TARGET("crowd"), scratch_printf("%u", sleepers), "busy");
    await(threads_in_state(target->pid, "S") == sleepers + 1);
    for (unsigned round = 0; round < ROUNDS; round++) {
        await_success(start("prlimit", "--nofile=1024:", STOPFRAME, "record", "-q", "-d", "4", "-p",
                            target->pid_text));
        struct sampling_totals totals = read_facts(RECORDING).totals;
        double duration_us = (double)totals.duration_us;
        struct stat status = {0};
        stat(RECORDING, &status);
        series_add(&costs.held_percent, 100 * totals.overhead);
        series_add(&costs.core_percent, 100 * (double)totals.cost.profiler_cpu_us / duration_us);
        series_add(&costs.file_kb, (double)status.st_size / 1000);
        series_add(&costs.sleepers,
                   folded_weight(folded_report(RECORDING, "wait"), "sleep_at_first") / duration_us);
    }
    child_expect(target, 0);
    return costs;
}

static void add_rate(struct table *table, const char *work)
{
    struct sampling_totals totals = read_facts(RECORDING).totals;
    table_add_note(table, "%s: %.0f ticks a second were taken", work,
                   1e6 * (double)totals.ticks / (double)totals.duration_us);
}

BENCHMARK(sleepers)
{
    struct costs few = measure(1000);
    double core_percent = series_median(&few.core_percent);
    table_add(table,
              (struct figure){"beside 1,000: the busy thread is held", "%",
                              series_median(&few.held_percent), "the limit", 1, FIGURE_UNDER, 1});
    table_add(table, (struct figure){"the profiler's share of a core", "%", core_percent,
                                     "the limit", 10, FIGURE_UNDER, 10});
    table_add(table, (struct figure){"4 s of them", "kB", series_median(&few.file_kb), "the limit",
                                     200, FIGURE_UNDER, 200});
    table_add(table, (struct figure){"their waiting time over the duration", "threads",
                                     series_median(&few.sleepers), "all", 1000, WITHIN_PERCENT, 1});
    add_rate(table, "1,000 sleepers");
    struct costs many = measure(10000);
    table_add(table, (struct figure){"10,000: the profiler's share of a core", "%",
                                     series_median(&many.core_percent), "of 1,000", core_percent,
                                     RATIO_AT_MOST, 10});
    table_add(table,
              (struct figure){"their waiting time over the duration", "threads",
                              series_median(&many.sleepers), "all", 10000, WITHIN_PERCENT, 1});
    add_rate(table, "10,000 sleepers");
}
