/* GCC's cc1plus: a large stripped program with deep and varied stacks. */
#include <sys/stat.h>

#include "tests/bench/harness/benchmark.h"

#define RATE_HZ "1000"
#define PERF_DATA "perf.data"
#define PERF_RECORD                                                                                \
    "perf", "record", "--call-graph", "dwarf", "-e", "cpu-clock", "-F", RATE_HZ,                   \
        "--no-buildid-cache", "-o", PERF_DATA
#define COMPILE(cc1plus) cc1plus, "-quiet", "-O2", "matcher.ii", "-o", "matcher.s"
#define ROOT "toplev::main"

enum {
    PERF_SLICES = 20,
    PERF_SLICE_MS = 10,
};

static const char source[] = "#include <regex>\n"
                             "bool matches(const std::string &text, const char *pattern)\n"
                             "{ return std::regex_search(text, std::regex(pattern)); }\n";

static double file_bytes(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        fail_test("cannot find %s: %s\n", path, g_strerror(errno));
    return (double)status.st_size;
}

static double ms_to_run(const char *const *arguments)
{
    int64_t start_ns = monotonic_ns();
    await_success(child_start(arguments));
    return (double)(monotonic_ns() - start_ns) / NS_PER_MS;
}

static double count_in(const char *text, const char *part)
{
    double count = 0;
    for (const char *next = text; (next = strstr(next, part)); next += strlen(part))
        count++;
    return count;
}

/* Unwinding all of perf's samples takes long, so it is given slices spread over the run. */
static double perf_percent_whole(const char *times)
{
    GString *slices = g_string_new(NULL);
    double first = g_ascii_strtod(times, NULL), last = first;
    for (const char *line = times; (line = strchr(line, '\n')) && line[1]; line++)
        last = g_ascii_strtod(line + 1, NULL);
    for (unsigned index = 0; index < PERF_SLICES; index++) {
        double start = first + (last - first) * (index + 0.5) / PERF_SLICES;
        g_string_append_printf(slices, "%s%.6f,%.6f", index ? " " : "", start,
                               start + PERF_SLICE_MS / 1e3);
    }
    const char *stacks =
        await_success(start("perf", "script", "-i", PERF_DATA, "--no-inline", "-F", "comm,ip,sym",
                            "--time", scratch_keep(g_string_free(slices, false))))
            ->output;
    return 100 * count_in(stacks, ROOT) / count_in(stacks, "cc1plus");
}

BENCHMARK(compiler)
{
    benchmark_require(table, "g++");
    benchmark_require(table, "perf");
    if (child_finish(start(PERF_RECORD, "--", "true"))->status != 0)
        benchmark_skip(table, "perf cannot record here: see kernel.perf_event_paranoid");
    g_file_set_contents("matcher.cc", source, -1, NULL);
    run("g++", "-O2", "-E", "matcher.cc", "-o", "matcher.ii");
    const char *cc1plus = g_strchomp((char *)run("g++", "-print-prog-name=cc1plus")->output);

    double run_ms = ms_to_run(
        ARGUMENTS(STOPFRAME, "record", "-q", "-F", RATE_HZ, EVERY_TICK, "--", COMPILE(cc1plus)));
    double report_ms = ms_to_run(ARGUMENTS(STOPFRAME, "report"));
    double samples = (double)read_facts(RECORDING).totals.samples;
    const char *folded = folded_report(RECORDING, "cpu");
    double whole =
        100 * folded_weight(folded, ROOT) / folded_weight(folded, "^(?!\\[unsampled\\])");

    await_success(start(PERF_RECORD, "--", COMPILE(cc1plus)));
    const char *times = run("perf", "script", "-i", PERF_DATA, "-G", "-F", "time")->output;
    table_add(table, (struct figure){"stacks that reach " ROOT, "%", whole, "all", 100,
                                     RATIO_AT_LEAST, 0.99});
    table_add(table, (struct figure){"stacks that reach " ROOT, "%", whole, "perf",
                                     perf_percent_whole(times), FOR_INFORMATION, 0});
    table_add(table,
              (struct figure){"a sample of cc1plus at " RATE_HZ " Hz", "B",
                              file_bytes(RECORDING) / samples, "perf",
                              file_bytes(PERF_DATA) / count_in(times, "\n"), FIGURE_UNDER, 85});
    table_add(table, (struct figure){"the report", "ms", report_ms, "the run", run_ms,
                                     RATIO_AT_MOST, 0.15});
    table_add_note(table, "%.0f samples; perf took %.0f", samples, count_in(times, "\n"));
}
