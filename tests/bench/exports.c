/* What the formats for other tools cost on a million samples, beside folded stacks. */
#include <sys/stat.h>

#include "tests/bench/harness/benchmark.h"
#include "tests/support/synthetic.h"

enum {
    THREADS = 200,
    TICKS = 5000,
    STACKS = 20000,
    CALLEES = 2,
    ROUNDS = 3,
    SEED = 1,
    LIMIT_MS = 10000,
};

/* Every thread is somewhere else at every tick, about 14 frames deep. */
static void make_up_samples(void)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    for (unsigned stack = 1; stack <= STACKS; stack++)
        synthetic_frame(recording, stack / CALLEES,
                        synthetic_location(recording, scratch_printf("function_%u", stack)));
    while (recording->threads < THREADS)
        synthetic_thread(recording, "worker");
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (unsigned tick = 0; tick < TICKS; tick++) {
        for (unsigned thread = 1; thread <= THREADS; thread++)
            emit(recording, RECORD_SAMPLE,
                 .sample = {thread, THREAD_RUNNING, g_rand_int_range(random, 1, STACKS + 1), 9000});
        synthetic_tick(recording, 10000);
        if (tick % 100 == 0)
            synthetic_flush(recording);
    }
    synthetic_end(recording);
}

static double export_ms(const char *format)
{
    struct series times = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        int64_t start_ns = monotonic_ns();
        await_success(start(STOPFRAME, "report", "--format", format, "-o", "out"));
        series_add(&times, (double)(monotonic_ns() - start_ns) / NS_PER_MS);
    }
    return series_median(&times);
}

BENCHMARK(exports)
{
    make_up_samples();
    double folded_ms = export_ms("folded");
    for (const char *const *format = ARGUMENTS("pprof", "speedscope", "firefox", "callgrind");
         *format; format++) {
        table_add(table, (struct figure){scratch_printf("1,000,000 samples as %s", *format), "ms",
                                         export_ms(*format), "as folded", folded_ms, FIGURE_UNDER,
                                         LIMIT_MS});
        struct stat status;
        if (stat("out", &status) == 0)
            table_add_note(table, "%s takes %.1f MB", *format, (double)status.st_size / 1e6);
    }
}
