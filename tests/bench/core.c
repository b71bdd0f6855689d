/* Dumps of core files, from the start of the command to its exit. Ours have lines and inlined
 * calls, which eu-stack is not asked for at first. */
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/bench/harness/benchmark.h"
#include "tests/support/cores.h"

#define THREADS 1000

enum {
    ROUNDS = 7,
    SMALL_MB = 20,
    LARGE_MB = 20 << 10,
};

struct cost {
    double ms, peak_mib;
    const char *output;
};

static struct cost measure(const char *const *command)
{
    int64_t start_ns = monotonic_ns();
    struct child *child = child_start(command);
    struct rusage usage;
    syscall(SYS_waitid, P_PID, child->pid, &(siginfo_t){0}, WEXITED | WNOWAIT, &usage);
    double ms = (double)(monotonic_ns() - start_ns) / NS_PER_MS;
    return (struct cost){ms, (double)usage.ru_maxrss / 1024, child_expect(child, 0)->output};
}

static void require_cores(struct table *table)
{
    const char *obstacle = obstacle_to_cores();
    if (obstacle)
        benchmark_skip(table, obstacle);
}

BENCHMARK(core_of_many_threads)
{
    benchmark_require(table, "eu-stack");
    require_cores(table);
    struct child *target = start_target(BENCH_TARGET("many_sleepers"), G_STRINGIFY(THREADS));
    await(threads_in_state(target->pid, "S") == THREADS);
    const char *core = kill_for_core(target);
    struct series ours = {0}, bare = {0}, with_lines = {0};
    g_unsetenv("DEBUGINFOD_URLS");
    for (int round = 0; round < ROUNDS; round++) {
        struct cost cost = measure(ARGUMENTS(STOPFRAME, "dump", "--core", core));
        if (!strstr(cost.output, "Stacks: 1,000 threads") || strstr(cost.output, "The stack is"))
            fail_test("the dump lacks stacks:\n%s", cost.output);
        series_add(&ours, cost.ms);
        series_add(&bare, measure(ARGUMENTS("eu-stack", "--core", core)).ms);
        series_add(&with_lines, measure(ARGUMENTS("eu-stack", "-i", "-s", "--core", core)).ms);
    }
    table_add(table, (struct figure){"a core of 1,000 threads", "ms", series_median(&ours),
                                     "eu-stack --core", series_median(&bare), RATIO_AT_MOST, 1});
    table_add(table,
              (struct figure){"the same", "ms", series_median(&ours), "eu-stack -i -s --core",
                              series_median(&with_lines), RATIO_AT_MOST, 1});
}

static const char *make_sparse_core(unsigned megabytes)
{
    struct child *target = start_target("env", scratch_printf("RESERVED_MB=%u", megabytes),
                                        TARGET("crashes"), "sparse");
    await(threads_in_state(target->pid, "S") == 3);
    allow_core(target->pid);
    const char *core = await_core(target);
    struct stat status;
    if (stat(core, &status) != 0 || status.st_size >> 20 < megabytes)
        fail_test("the core is not as large as it should be\n");
    return core;
}

static struct cost measure_dump(const char *core)
{
    struct cost cost = measure(ARGUMENTS(STOPFRAME, "dump", "--core", core));
    if (!strstr(cost.output, "reserve_much") || strstr(cost.output, "The stack is"))
        fail_test("the dump lacks stacks:\n%s", cost.output);
    return cost;
}

static const char *compress(const char *core)
{
    await_success(start("zstd", "-q", "--rm", core));
    return scratch_printf("%s.zst", core);
}

BENCHMARK(core_of_20_gb)
{
    benchmark_require(table, "zstd");
    require_cores(table);
    const char *small_core = make_sparse_core(SMALL_MB), *large_core = make_sparse_core(LARGE_MB);
    struct cost small = measure_dump(small_core), large = measure_dump(large_core);
    table_add(table, (struct figure){"peak for a sparse core of 20 GB", "MiB", large.peak_mib,
                                     "one of 20 MB", small.peak_mib, RATIO_AT_MOST, 1.1});
    table_add(table, (struct figure){"its time", "ms", large.ms, "one of 20 MB", small.ms,
                                     FOR_INFORMATION, 0});
    small = measure_dump(compress(small_core));
    large = measure_dump(compress(large_core));
    table_add(table, (struct figure){"peak for that core in zstd", "MiB", large.peak_mib,
                                     "one of 20 MB", small.peak_mib, RATIO_AT_MOST, 1.1});
    table_add(table, (struct figure){"its time", "ms", large.ms, "one of 20 MB", small.ms,
                                     FOR_INFORMATION, 0});
}
