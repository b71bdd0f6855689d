/* How much less work a program gets done under stopframe, perf and gperftools. */
#include <signal.h>

#include "tests/bench/harness/perf.h"
#include "tests/bench/harness/running_samples.h"
#include "tests/bench/harness/windows.h"

#define CLOCK_LOOP BENCH_TARGET("clock_loop")
#define FAST "-F", "1000", EVERY_TICK
#define SOCKET "redis.socket"
#define GPERFTOOLS "LD_PRELOAD=libprofiler.so.0"

static struct window under_stopframe(const struct subject *subject, unsigned ms)
{
    return sampled_window(subject, ms, NULL);
}

static struct window under_fast_stopframe(const struct subject *subject, unsigned ms)
{
    return sampled_window(subject, ms, ARGUMENTS(FAST));
}

static struct window under_perf(const struct subject *subject, unsigned ms)
{
    struct child *perf = perf_start((pid_t[]){subject->child->pid, 0},
                                    ARGUMENTS("-F", "100", "--call-graph", "dwarf"));
    struct window window = plain_window(subject, ms);
    perf_end(perf);
    return window;
}

/* It is loaded all along, but samples only between two SIGUSR2. */
static struct window under_gperftools(const struct subject *subject, unsigned ms)
{
    kill(subject->child->pid, SIGUSR2);
    struct window window = plain_window(subject, ms);
    kill(subject->child->pid, SIGUSR2);
    await(access("gperftools.0", F_OK) == 0);
    return window;
}

static void add_slowdown(struct table *table, const char *work, struct series *losses, double limit)
{
    table_add(table, (struct figure){work, "%", series_median(losses), "the limit", limit,
                                     FIGURE_UNDER, limit});
    table_add_note(table, "%s %s%%", work, series_text(losses));
}

static void add_peer(struct table *table, struct series *ours, const char *name,
                     struct series theirs)
{
    table_add(table, (struct figure){"the same", "%", series_median(ours), name,
                                     series_median(&theirs), FOR_INFORMATION, 0});
    table_add_note(table, "under %s %s%%", name, series_text(&theirs));
}

BENCHMARK(slowdown_cpu)
{
    const unsigned rounds = 41, ms = 100;
    bool has_gperftools = !*run("env", GPERFTOOLS, "true")->errors;
    struct subject subject = start_clock_loop(
        ARGUMENTS("env", has_gperftools ? GPERFTOOLS : "LD_PRELOAD=", "CPUPROFILE=gperftools",
                  "CPUPROFILESIGNAL=12", CLOCK_LOOP, "1"));
    struct series ours = measure_slowdown(&subject, rounds, ms, under_stopframe);
    add_slowdown(table, "a busy thread, slowed by", &ours, 1);
    const char *obstacle = perf_obstacle();
    if (obstacle)
        table_add_skip(table, obstacle);
    else
        add_peer(table, &ours, "perf", measure_slowdown(&subject, rounds, ms, under_perf));
    if (has_gperftools)
        add_peer(table, &ours, "gperftools",
                 measure_slowdown(&subject, rounds, ms, under_gperftools));
    else
        table_add_skip(table, "gperftools' libprofiler is not installed");
}

BENCHMARK(slowdown_crowded)
{
    benchmark_use_two_cores(table);
    struct subject subject = start_clock_loop(ARGUMENTS(CLOCK_LOOP, "64"));
    struct series losses = measure_slowdown(&subject, 25, 500, under_stopframe);
    add_slowdown(table, "64 busy threads on two cores, slowed by", &losses, 1.5);
    await_success(attach(subject.child, "-q", "-d", scratch_printf("%ums", scaled(5000))));
    struct running_samples samples = read_running_samples(RECORDING);
    double displaced = 1 - (double)samples.is_remote / (double)samples.count;
    table_add(table, (struct figure){"running samples on each core", "Hz",
                                     displaced * samples.per_second / 2, "asked for", 100,
                                     RATIO_AT_LEAST, 0.95});
}

/* The server's own speed varies by more than it loses at 100 Hz, so the rate is raised. */
BENCHMARK(slowdown_redis)
{
    benchmark_use_two_cores(table);
    benchmark_require(table, "redis-server");
    benchmark_require(table, "redis-benchmark");
    struct subject subject = {.child = start(TRACEABLE, "redis-server", "--port", "0",
                                             "--unixsocket", SOCKET, "--save", "")};
    await(access(SOCKET, F_OK) == 0);
    struct child *load = start("redis-benchmark", "-s", SOCKET, "-q", "-n", "2000000000", "-r",
                               "10000", "-t", "incr");
    confine(subject.child->pid, allowed_core(1), allowed_core(1));
    confine(load->pid, allowed_core(0), allowed_core(0));
    await(window_begin(&subject).work > 100000);
    struct series losses = measure_slowdown(&subject, 201, 50, under_fast_stopframe);
    await_success(attach(subject.child, "-q", FAST, "-d", "1"));
    struct sampling_totals totals = read_facts(RECORDING).totals;
    double rate = 1e6 * (double)totals.ticks / (double)totals.duration_us;
    table_add(table, (struct figure){"redis-server, slowed for each 100 Hz by", "%",
                                     series_median(&losses) * 100 / rate, "the limit", 1,
                                     FIGURE_UNDER, 1});
    table_add_note(table, "at %.0f ticks a second, slowed by %s%%", rate, series_text(&losses));
}
