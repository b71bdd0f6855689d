/* How long one sample holds a thread, by the thread's own clock. */
#include "tests/bench/harness/bare_stops.h"
#include "tests/bench/harness/benchmark.h"

enum {
    RATE_HZ = 100,
    ROUNDS = 7,
};

enum arm {
    ARM_CACHED,
    ARM_BARE,
    ARM_LIBUNWIND,
    ARM_LIMIT,
};

struct placement {
    const char *work;
    unsigned target_core; /* the sampler has the first */
    int run_ms;
    enum goal goal;
};

static const struct placement placements[] = {
    {"36 frames, sampler on another core", 1, 800, RATIO_AT_MOST},
    {"36 frames, sampler on the same core", 0, 400, FOR_INFORMATION},
};

static double pause_us(enum arm arm, int target_core, int sampler_core, int run_ms)
{
    pin_to_core(target_core);
    struct child *target =
        start_target(TRACEABLE, BENCH_TARGET("clock_loop"), scratch_printf("%d", run_ms));
    pin_to_core(sampler_core);
    if (arm == ARM_BARE)
        stop_barely_until_exit(target->pid, NS_PER_S / RATE_HZ);
    else
        await_success(attach(target, "-q", "--max-overhead", "100", "-F",
                             scratch_printf("%d", RATE_HZ), "--unwind",
                             arm == ARM_CACHED ? "cached" : "libunwind"));
    double stops = number_after(await_success(target)->output, "stops");
    if (stops < RATE_HZ * run_ms / 1000.0 / 4)
        fail_test("the target felt only %g stops in %d ms\n", stops, run_ms);
    return number_after(target->output, "median_ns") / NS_PER_US;
}

static void report(struct table *table, const struct placement *placement, struct series *pauses)
{
    double ours = series_median(&pauses[ARM_CACHED]);
    table_add(table, (struct figure){placement->work, "µs", ours, "bare stop",
                                     series_median(&pauses[ARM_BARE]), placement->goal, 1.5});
    table_add(table, (struct figure){placement->work, "µs", ours, "--unwind=libunwind",
                                     series_median(&pauses[ARM_LIBUNWIND]), placement->goal, 0.25});
    struct span cached = series_range(&pauses[ARM_CACHED]), bare = series_range(&pauses[ARM_BARE]);
    table_add_note(table, "%s: %d rounds gave %.1f to %.1f µs, and bare %.1f to %.1f µs",
                   placement->work, ROUNDS, cached.low, cached.high, bare.low, bare.high);
}

BENCHMARK(pause)
{
    const int cores[] = {allowed_core(0), allowed_core(1)};
    if (cores[1] < 0)
        benchmark_skip(table, "it needs two cores");
    for (unsigned index = 0; index < G_N_ELEMENTS(placements); index++) {
        const struct placement *placement = &placements[index];
        struct series pauses[ARM_LIMIT] = {0};
        for (unsigned turn = 0; turn < ROUNDS * ARM_LIMIT; turn++) {
            enum arm arm = turn % ARM_LIMIT;
            series_add(&pauses[arm],
                       pause_us(arm, cores[placement->target_core], cores[0], placement->run_ms));
        }
        report(table, placement, pauses);
    }
}
