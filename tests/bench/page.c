/* The page of a large profile: its size, how soon Chromium shows it, and how fast it then responds.
 * The profile is made up, with the variety and the jitter of a real server's. */
#include <math.h>
#include <sys/stat.h>

#include "tests/bench/harness/benchmark.h"
#include "tests/support/synthetic.h"

#define DRIVER SOURCE_DIRECTORY "/tests/bench/page.js"

enum {
    THREADS = 200,
    TICKS = 5000,
    TICK_US = 10000,
    FUNCTIONS = 20000,
    STACKS = 250000,
    LOCKS = 20,
    MAX_DEPTH = 60,
};

static const double RUNNING_SHARE = 0.7;

struct workload {
    struct synthetic *recording;
    GRand *random;
    uint64_t futex_call;
};

/* From 1 to count, where low numbers are far more likely. */
static uint64_t pick_skewed(GRand *random, uint64_t count)
{
    return 1 + (uint64_t)(count * pow(g_rand_double(random), 4));
}

static void add_functions(const struct workload *workload)
{
    static const char *const words[] = {"Table", "Cursor", "parse", "Query",  "flush", "Index",
                                        "merge", "Buffer", "scan",  "Socket", "hash",  "Plan"};
    for (int function = 0; function < FUNCTIONS; function++) {
        g_autoptr(GString) name = g_string_new("server::");
        for (int part = 0; part < 6; part++)
            g_string_append(name, words[g_rand_int(workload->random) % G_N_ELEMENTS(words)]);
        g_string_append_printf(name, "<Row%d>::run", function);
        synthetic_location(workload->recording, name->str);
    }
}

/* Each stack goes on from the one before it, or branches off a more common one. */
static void add_stacks(const struct workload *workload)
{
    g_autofree uint8_t *depths = g_new0(uint8_t, STACKS + 1);
    for (uint64_t stack = 1; stack <= STACKS; stack++) {
        uint64_t caller = stack - 1;
        while (caller && (depths[caller] == MAX_DEPTH || g_rand_double(workload->random) < 0.25))
            caller = pick_skewed(workload->random, stack - 1);
        depths[stack] = depths[caller] + 1;
        synthetic_frame(workload->recording, caller,
                        g_rand_int_range(workload->random, 1, FUNCTIONS + 1));
    }
}

static void add_tick(const struct workload *workload)
{
    GRand *random = workload->random;
    uint64_t elapsed_us = g_rand_int_range(random, TICK_US / 10, 2 * TICK_US - TICK_US / 10);
    synthetic_tick(workload->recording, elapsed_us);
    for (uint64_t thread = 1; thread <= THREADS; thread++) {
        uint64_t cpu_us = elapsed_us * g_rand_double_range(random, 0.6, 1);
        struct record_sample sample = {thread, THREAD_RUNNING, pick_skewed(random, STACKS), cpu_us,
                                       (elapsed_us - cpu_us) * g_rand_double(random)};
        sample.period_us = TICK_US;
        if (g_rand_double(random) > RUNNING_SHARE) {
            sample.state = THREAD_SLEEPING;
            sample.stack = pick_skewed(random, STACKS / 1000);
            sample.call = workload->futex_call;
            sample.object = pick_skewed(random, LOCKS);
        }
        emit(workload->recording, RECORD_SAMPLE, .sample = sample);
    }
    for (uint64_t lock = 1; lock <= LOCKS; lock++)
        emit(workload->recording, RECORD_LOCK,
             .lock = {1, 64 * lock, LOCK_MUTEX, 0, g_rand_int_range(random, 1, THREADS + 1)});
}

static void write_recording(const char *path, int ticks)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct workload workload = {synthetic_begin_with_accounts(path), random};
    workload.futex_call = emit(workload.recording, RECORD_CALL, .call = {"futex"});
    for (int thread = 1; thread < THREADS; thread++)
        synthetic_thread(workload.recording, scratch_printf("worker-%d", thread));
    for (uint64_t lock = 1; lock <= LOCKS; lock++)
        emit(workload.recording, RECORD_OBJECT, .object = {OBJECT_FUTEX, 1, 64 * lock});
    add_functions(&workload);
    add_stacks(&workload);
    for (int tick = 0; tick < ticks; tick++)
        add_tick(&workload);
    synthetic_end(workload.recording);
}

static double file_mb(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size / 1e6;
}

/* From the driver's lines of "NAME MILLISECONDS". */
static double figure_of(const struct child *driver, const char *name)
{
    const char *line = strstr(driver->output, name);
    return line ? g_ascii_strtod(line + strlen(name), NULL) : NAN;
}

BENCHMARK(page)
{
    static const struct {
        const char *name;
        const char *work;
        double limit_ms;
    } rows[] = {
        {"opening", "opening it in Chromium", 2000},
        {"zooming", "a frame while zooming, 95th percentile", 1000.0 / 30},
        {"filtering", "a step of dragging a range", 200},
        {"inverting", "inverting the graph", 1000},
    };
    benchmark_require(table, "node");
    if (!*run(SOURCE_DIRECTORY "/scripts/find-chromium")->output)
        benchmark_skip(table, "it needs a Chromium that is not a snap");
    if (!g_file_test(SOURCE_DIRECTORY "/node_modules/playwright-core", G_FILE_TEST_IS_DIR))
        benchmark_skip(table, "playwright-core is missing; `make deps bench` installs it");
    write_recording("large.rec", TICKS);
    write_recording("small.rec", TICKS / 1000);
    await_success(start(STOPFRAME, "report", "large.rec", "-o", "large.html"));
    await_success(start(STOPFRAME, "report", "small.rec", "-o", "small.html"));
    table_add(table,
              (struct figure){"page of a million samples, 200 threads", "MB", file_mb("large.html"),
                              "its recording", file_mb("large.rec"), FIGURE_UNDER, 10});
    struct child *large = await_success(start("node", DRIVER, "large.html"));
    struct child *small = await_success(start("node", DRIVER, "small.html"));
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++)
        table_add(table, (struct figure){rows[row].work, "ms", figure_of(large, rows[row].name),
                                         "a thousand samples", figure_of(small, rows[row].name),
                                         FIGURE_UNDER, rows[row].limit_ms});
    table_add_note(table, "%d functions and %d stacks; Chromium draws without a GPU", FUNCTIONS,
                   STACKS);
}
