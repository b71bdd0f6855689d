/* Whether the default overhead budget holds, by the time that the target itself gets to work. */
#include <signal.h>

#include "tests/bench/harness/windows.h"

enum {
    ROUNDS = 7,
    WINDOW_MS = 500,
    BUDGET_PERCENT = 5,
};

static struct window at_100_khz(const struct subject *subject, unsigned ms)
{
    return sampled_window(subject, ms, ARGUMENTS("-F", "100000"));
}

static void compare(struct table *table, const char *work, const char *threads)
{
    struct subject subject = start_clock_loop(ARGUMENTS(BENCH_TARGET("clock_loop"), threads));
    struct series losses = measure_slowdown(&subject, ROUNDS, WINDOW_MS, at_100_khz);
    kill(subject.child->pid, SIGKILL);
    table_add(table, (struct figure){work, "%", series_median(&losses), "the budget",
                                     BUDGET_PERCENT, RATIO_AT_MOST, 1});
    table_add_note(table, "%s %s%%", work, series_text(&losses));
}

BENCHMARK(budget)
{
    compare(table, "1 thread at 100 kHz, slowed by", "1");
    compare(table, "200 threads at 100 kHz, slowed by", "200");
    pin_to_core(allowed_core(0));
    compare(table, "1 thread, one core, 100 kHz, slowed by", "1");
}
