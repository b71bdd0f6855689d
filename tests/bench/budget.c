/* Whether the default overhead budget holds, by the time that the target itself gets to work. */
#include "tests/bench/harness/benchmark.h"

#define RUN_MS "2000"

enum {
    ROUNDS = 5
};

static void compare(struct table *table, const char *work, const char *threads, const char *rate)
{
    struct series bare = {0}, sampled = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct child *alone =
            await_success(start("env", threads, BENCH_TARGET("busy_threads"), RUN_MS));
        series_add(&bare, number_after(alone->output, "worked"));
        struct child *profiled =
            await_success(start("env", threads, STOPFRAME, "record", "-q", "-F", rate, "--",
                                BENCH_TARGET("busy_threads"), RUN_MS));
        series_add(&sampled, number_after(profiled->output, "worked"));
    }
    table_add(table, (struct figure){work, "ms", series_median(&sampled), "unsampled",
                                     series_median(&bare), RATIO_AT_LEAST, 0.95});
    table_add_note(table, "%s: the last run took %ju ticks", work,
                   (uintmax_t)read_facts(RECORDING).totals.ticks);
}

BENCHMARK(budget)
{
    compare(table, "work of 1 thread at 100 kHz", "THREADS=1", "100000");
    compare(table, "work of 200 threads at 100 Hz", "THREADS=200", "100");
    pin_to_core(allowed_core(0));
    compare(table, "1 thread, one core, 100 kHz", "THREADS=1", "100000");
}
