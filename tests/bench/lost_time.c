/* What sampling at 100 Hz takes from one busy thread: time by its own clock, and its core. */
#include <math.h>

#include "tests/bench/harness/bare_stops.h"
#include "tests/bench/harness/running_samples.h"
#include "tests/bench/harness/windows.h"

#define ONE_THREAD ARGUMENTS(BENCH_TARGET("clock_loop"), "1")

enum {
    RATE_HZ = 100,
    ROUNDS = 25,
    WINDOW_MS = 300,
    MIGRATION_ROUNDS = 9,
    MIGRATION_WINDOW_MS = 1000,
};

/* The thread is pinned meanwhile, since these stops would drive it to the idle core. */
static double lost_to_bare_stops(const struct subject *subject)
{
    int cores[] = {allowed_core(0), allowed_core(1)};
    confine(subject->child->pid, cores[1], cores[1]);
    pin_to_core(cores[1]);
    stop_barely(subject->child->pid, NS_PER_S / RATE_HZ, 2);
    struct reading start = window_begin(subject);
    stop_barely(subject->child->pid, NS_PER_S / RATE_HZ, RATE_HZ * WINDOW_MS / 1000);
    struct window window = window_end(subject, start);
    confine(0, cores[0], cores[1]);
    return window.lost_percent;
}

static void compare(struct table *table, bool pinned)
{
    benchmark_use_two_cores(table);
    struct subject subject = start_clock_loop(ONE_THREAD);
    struct series bare = {0}, sampled = {0}, unsampled = {0}, ratios = {0}, rates = {0};
    for (unsigned round = 0; round < scaled(ROUNDS); round++) {
        double theirs = lost_to_bare_stops(&subject);
        confine(subject.child->pid, allowed_core(pinned ? 1 : 0), allowed_core(1));
        double ours = sampled_window(&subject, WINDOW_MS, NULL).lost_percent;
        series_add(&rates, read_running_samples(RECORDING).per_second);
        series_add(&unsampled, plain_window(&subject, WINDOW_MS).lost_percent);
        series_add(&bare, theirs);
        series_add(&sampled, ours);
        series_add(&ratios, ours / theirs);
    }
    double others = series_median(&unsampled);
    table_add(table, (struct figure){"time lost by a thread 36 frames deep", "%",
                                     series_median(&sampled) - others, "bare stop",
                                     series_median(&bare) - others, RATIO_AT_MOST, 2});
    table_add(table, (struct figure){"its running samples", "Hz", series_median(&rates),
                                     "asked for", RATE_HZ, RATIO_AT_LEAST, 0.9});
    table_add_note(table, "lost %s%%, to bare stops %s%%, unsampled %s%%; ratio in a round %s",
                   series_text(&sampled), series_text(&bare), series_text(&unsampled),
                   series_text(&ratios));
}

BENCHMARK(lost_time_pinned)
{
    compare(table, true);
}

BENCHMARK(lost_time_free)
{
    compare(table, false);
}

BENCHMARK(migrations)
{
    benchmark_use_two_cores(table);
    struct subject subject = start_clock_loop(ONE_THREAD);
    if (isnan(window_begin(&subject).migrations))
        benchmark_skip(table, "this kernel has no /proc/PID/sched");
    struct series sampled = {0}, unsampled = {0};
    for (unsigned round = 0; round < scaled(MIGRATION_ROUNDS); round++) {
        series_add(&sampled, sampled_window(&subject, MIGRATION_WINDOW_MS, NULL).migrations);
        series_add(&unsampled, plain_window(&subject, MIGRATION_WINDOW_MS).migrations);
    }
    table_add(table, (struct figure){"of a thread beside an idle core", "a second",
                                     series_median(&sampled), "unsampled",
                                     series_median(&unsampled), NO_MORE, 0});
    struct span ours = series_range(&sampled), theirs = series_range(&unsampled);
    table_add_note(table, "%.0f to %.0f in a second, and unsampled %.0f to %.0f", ours.low,
                   ours.high, theirs.low, theirs.high);
}
