/* What a binary with 100,000 functions and full debug info costs a report, and the target. */
#include <signal.h>

#include "lib/elf/elf_file.h"
#include "tests/bench/harness/windows.h"
#include "tests/support/binaries.h"

#define TOUR BENCH_TARGET("large/tour")

enum {
    FUNCTIONS = 100000,
    REPORT_ROUNDS = 5,
    PAUSE_ROUNDS = 21,
    PAUSE_WINDOW_MS = 300,
};

static double report_ms(const char *path, const char *expected)
{
    int64_t start_ns = monotonic_ns();
    struct child *report = await_success(start(STOPFRAME, "report", path));
    double elapsed_ms = (double)(monotonic_ns() - start_ns) / NS_PER_MS;
    if (!strstr(report->output, expected))
        fail_test("the report lacks '%s':\n%s", expected, report->output);
    return elapsed_ms;
}

static void add_report_time(struct table *table, const char *work)
{
    struct series times = {0};
    for (unsigned round = 0; round < REPORT_ROUNDS; round++)
        series_add(&times, report_ms(RECORDING, "(inlined)"));
    table_add(table, (struct figure){work, "ms", series_median(&times), "the limit", 2000,
                                     FIGURE_UNDER, 2000});
}

BENCHMARK(large_report)
{
    struct child *recorder = await_success(
        start(STOPFRAME, "record", "-q", "-F", "1000", EVERY_TICK, "--", TOUR, "3000"));
    if (number_after(recorder->output, "functions") < FUNCTIONS)
        fail_test("the binary has only %s", recorder->output);
    add_report_time(table, "100,000 functions, 3 s at 1 kHz");

    struct elf_file *file = elf_file_open(TOUR);
    struct elf_section code = elf_file_section(file, ".text");
    table_add_note(table, "the binary has %.0f MB", (double)file->file_bytes / 1e6);
    elf_file_close(file);
    record_range(TOUR, code.address, code.length, code.length / FUNCTIONS - 1, false);
    add_report_time(table, "the same, a sample in each function");
}

static double lost_percent(const char *program)
{
    struct subject subject = start_clock_loop(ARGUMENTS(program, "1"));
    confine(subject.child->pid, allowed_core(1), allowed_core(1));
    double percent = sampled_window(&subject, PAUSE_WINDOW_MS, NULL).lost_percent;
    kill(subject.child->pid, SIGKILL);
    return percent;
}

BENCHMARK(large_pause)
{
    benchmark_use_two_cores(table);
    struct series large = {0}, small = {0};
    for (unsigned round = 0; round < scaled(PAUSE_ROUNDS); round++) {
        series_add(&large, lost_percent(BENCH_TARGET("large/clock_loop")));
        series_add(&small, lost_percent(BENCH_TARGET("clock_loop")));
    }
    table_add(table, (struct figure){"time lost with 100,000 functions", "%", series_median(&large),
                                     "without them", series_median(&small), RATIO_AT_MOST, 1.1});
    table_add_note(table, "with them %s%%, without %s%%", series_text(&large), series_text(&small));
}

/* Samples at random among the stacks of a tree in which each function calls four others. */
static void make_up_samples(const char *path, unsigned count)
{
    enum {
        STACKS = 5000,
        CALLEES = 4,
        SEED = 1
    };
    struct synthetic *recording = synthetic_begin(path);
    for (unsigned stack = 1; stack <= STACKS; stack++)
        synthetic_frame(recording, stack / CALLEES,
                        synthetic_location(recording, scratch_printf("function_%u", stack)));
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (unsigned sample = 1; sample <= count; sample++) {
        synthetic_run(recording, g_rand_int_range(random, 1, STACKS + 1), 1000);
        if (sample % 1000 == 0)
            synthetic_flush(recording);
    }
    synthetic_end(recording);
}

BENCHMARK(report_growth)
{
    make_up_samples("short.rec", 100000);
    make_up_samples("long.rec", 1000000);
    struct series short_times = {0}, long_times = {0};
    for (unsigned round = 0; round < 2 * REPORT_ROUNDS + 1; round++) {
        series_add(&short_times, report_ms("short.rec", "function_"));
        series_add(&long_times, report_ms("long.rec", "function_"));
    }
    table_add(table,
              (struct figure){"a report of 1,000,000 samples", "ms", series_median(&long_times),
                              "of 100,000", series_median(&short_times), RATIO_AT_MOST, 10});
}
