/* The stacks of 1,000 threads, from the start of the command to its exit. Ours have lines and
 * inlined calls, which eu-stack is not asked for. */
#include <string.h>

#include "tests/bench/harness/benchmark.h"

#define THREADS 1000

enum {
    ROUNDS = 7
};

static double time_ms(const char *const *command, const char **output)
{
    int64_t start_ns = monotonic_ns();
    struct child *child = await_success(child_start(command));
    *output = child->output;
    return (double)(monotonic_ns() - start_ns) / NS_PER_MS;
}

BENCHMARK(dump)
{
    benchmark_require(table, "eu-stack");
    struct child *target =
        start_target(TRACEABLE, BENCH_TARGET("many_sleepers"), G_STRINGIFY(THREADS));
    struct series ours = {0}, theirs = {0};
    const char *output;
    g_unsetenv("DEBUGINFOD_URLS");
    for (int round = 0; round < ROUNDS; round++) {
        await(threads_in_state(target->pid, "S") == THREADS);
        series_add(&ours, time_ms(ARGUMENTS(STOPFRAME, "dump", "-p", target->pid_text), &output));
        if (!strstr(output, "\n999 threads ") || strstr(output, "The stack is"))
            fail_test("the dump lacks stacks:\n%s", output);
        series_add(&theirs, time_ms(ARGUMENTS("eu-stack", "-p", target->pid_text), &output));
    }
    table_add(table, (struct figure){"stacks of 1,000 threads", "ms", series_median(&ours),
                                     "eu-stack -p", series_median(&theirs), TIMES_LESS, 5});
}
