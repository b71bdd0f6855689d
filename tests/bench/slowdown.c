/* How much slower a program gets under stopframe, perf and gperftools. One process runs throughout,
 * in rounds of short laps, and each profiler's lap is compared with the bare laps on either side.
 */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/harness/benchmark.h"

#define PERF_DATA "perf.data"
#define SOCKET "redis.socket"
/* Loaded all along, but it samples only between two SIGUSR2. */
#define WITH_GPERFTOOLS(rate)                                                                      \
    "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=gperftools", "CPUPROFILESIGNAL=12",                 \
        scratch_printf("CPUPROFILE_FREQUENCY=%s", rate)

enum profiler {
    PROFILER_STOPFRAME,
    PROFILER_PERF,
    PROFILER_GPERFTOOLS,
    PROFILER_LIMIT,
};

enum {
    ROUNDS = 21,
    SETTLING_US = 100000,
};

struct trial {
    const char *work;
    struct child *target;
    const char *rate;
    const char *max_overhead;
    unsigned lap_us;
    enum profiler profiler_limit;
    double limit_percent; /* 0 for none */
};

static double writes_of(const struct child *target)
{
    return number_after(scratch_read(scratch_printf("/proc/%d/io", target->pid), NULL), "syscw: ");
}

static double lap_speed(const struct trial *trial)
{
    g_usleep(SETTLING_US);
    double writes = writes_of(trial->target);
    int64_t start_ns = monotonic_ns();
    g_usleep(trial->lap_us);
    return (writes_of(trial->target) - writes) / (double)(monotonic_ns() - start_ns);
}

static bool has_content(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

static double profiled_speed(const struct trial *trial, enum profiler profiler)
{
    struct child *target = trial->target;
    if (profiler == PROFILER_GPERFTOOLS) {
        kill(target->pid, SIGUSR2);
        double speed = lap_speed(trial);
        kill(target->pid, SIGUSR2);
        await(has_content("gperftools.0"));
        return speed;
    }
    const char *output = profiler == PROFILER_PERF ? PERF_DATA : RECORDING;
    unlink(output);
    struct child *recorder =
        profiler == PROFILER_PERF
            ? start("perf", "record", "--call-graph", "dwarf", "-e", "cpu-clock", "-F", trial->rate,
                    "--no-buildid", "--no-bpf-event", "-o", output, "-p", target->pid_text)
            : attach(target, "-q", "-F", trial->rate, "--max-overhead", trial->max_overhead);
    await(has_content(output));
    double speed = lap_speed(trial);
    kill(recorder->pid, SIGINT);
    child_finish(recorder);
    return speed;
}

static void compare(struct table *table, struct trial trial)
{
    static const char *const names[PROFILER_LIMIT] = {"stopframe", "perf", "gperftools"};
    struct series losses[PROFILER_LIMIT] = {0};
    double before = lap_speed(&trial);
    for (unsigned lap = 0; lap < ROUNDS * trial.profiler_limit; lap++) {
        double speed = profiled_speed(&trial, lap % trial.profiler_limit),
               after = lap_speed(&trial);
        series_add(&losses[lap % trial.profiler_limit], 100 * (1 - 2 * speed / (before + after)));
        before = after;
    }
    struct sampling_totals totals = read_facts(RECORDING).totals;
    if (totals.stops == 0)
        fail_test("the program was never found running\n");
    double ours = series_median(&losses[PROFILER_STOPFRAME]);
    if (trial.limit_percent > 0)
        table_add(table, (struct figure){trial.work, "%", ours, "the limit", trial.limit_percent,
                                         FIGURE_UNDER, trial.limit_percent});
    g_autoptr(GString) spreads = g_string_new(NULL);
    for (enum profiler profiler = 0; profiler < trial.profiler_limit; profiler++) {
        struct span span = series_confidence(&losses[profiler]);
        g_string_append_printf(spreads, " %s %+.2f%% to %+.2f%%;", names[profiler], span.low,
                               span.high);
        if (profiler != PROFILER_STOPFRAME)
            table_add(table, (struct figure){trial.work, "%", ours, names[profiler],
                                             series_median(&losses[profiler]), FOR_INFORMATION, 0});
    }
    table_add_note(table, "%s, at 95%% confidence:%s %.0f ticks a second were taken", trial.work,
                   spreads->str, 1e6 * (double)totals.ticks / (double)totals.duration_us);
}

static void require_peers(struct table *table)
{
    benchmark_require(table, "perf");
    if (child_finish(start("perf", "record", "-e", "cpu-clock", "--no-buildid", "-o", PERF_DATA,
                           "--", "true"))
            ->status != 0)
        benchmark_skip(table, "perf cannot record here: see kernel.perf_event_paranoid");
    if (strstr(run("env", "LD_PRELOAD=libprofiler.so.0", "true")->errors, "cannot be preloaded"))
        benchmark_skip(table, "gperftools' libprofiler is not installed");
}

BENCHMARK(slowdown_cpu)
{
    require_peers(table);
    struct child *target =
        start_target(TRACEABLE, "env", WITH_GPERFTOOLS("100"), BENCH_TARGET("steady_work"));
    compare(table, (struct trial){"a CPU-bound program, slowed by", target, "100", "5", 300000,
                                  PROFILER_LIMIT, 1});
}

BENCHMARK(slowdown_cpu_fast)
{
    require_peers(table);
    struct child *target =
        start_target(TRACEABLE, "env", WITH_GPERFTOOLS("1000"), BENCH_TARGET("steady_work"));
    compare(table, (struct trial){"a CPU-bound program at 1 kHz, slowed by", target, "1000", "100",
                                  200000, PROFILER_LIMIT, 0});
}

static struct child *start_redis(struct table *table, const char *rate)
{
    benchmark_require(table, "redis-server");
    require_peers(table);
    struct child *server = start(TRACEABLE, "env", WITH_GPERFTOOLS(rate), "redis-server", "--port",
                                 "0", "--unixsocket", SOCKET, "--save", "");
    await(access(SOCKET, F_OK) == 0);
    start("redis-benchmark", "-s", SOCKET, "-q", "-n", "2000000000", "-r", "10000", "-t", "incr");
    await(writes_of(server) > 100000);
    return server;
}

BENCHMARK(slowdown_redis)
{
    compare(table, (struct trial){"redis-server, slowed by", start_redis(table, "100"), "100", "5",
                                  300000, PROFILER_LIMIT, 1});
}

/* The server's own speed varies by more than the figure at 100 Hz. */
BENCHMARK(slowdown_redis_fast)
{
    compare(table, (struct trial){"redis-server at 1 kHz, slowed by", start_redis(table, "1000"),
                                  "1000", "100", 200000, PROFILER_LIMIT, 0});
}

BENCHMARK(slowdown_crowded)
{
    struct child *target = start_target(
        TRACEABLE, "env", "THREADS=64", "taskset", "-c",
        scratch_printf("%d,%d", allowed_core(0), MAX(allowed_core(1), allowed_core(0))),
        BENCH_TARGET("steady_work"));
    compare(table, (struct trial){"64 busy threads on two cores, slowed by", target, "100", "5",
                                  1000000, PROFILER_STOPFRAME + 1, 3});
}
