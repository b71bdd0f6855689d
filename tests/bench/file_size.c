/* The recording against perf's, of the same server over the same seconds. */
#include <sys/stat.h>

#include "tests/bench/harness/redis.h"

#define RATE_HZ "100"
#define SECONDS "15"
#define PERF_DATA "perf.data"
/* Without --no-buildid-cache it would copy the binaries into the home directory. */
#define PERF_RECORD                                                                                \
    "perf", "record", "--call-graph", "dwarf", "-e", "cpu-clock", "-F", RATE_HZ,                   \
        "--no-buildid-cache", "-o", PERF_DATA

static double file_kib(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        fail_test("cannot find %s: %s\n", path, g_strerror(errno));
    return (double)status.st_size / 1024;
}

static unsigned count_perf_samples(void)
{
    const char *lines = run("perf", "script", "-i", PERF_DATA, "-G", "-F", "tid")->output;
    unsigned count = 0;
    for (const char *next = lines; *next; next++)
        count += *next == '\n';
    return count;
}

BENCHMARK(file_size)
{
    benchmark_require(table, "perf");
    if (child_finish(start(PERF_RECORD, "--", "true"))->status != 0)
        benchmark_skip(table, "perf cannot record here: see kernel.perf_event_paranoid");
    struct child *server = start_loaded_redis(table);
    struct child *perf = start(PERF_RECORD, "-p", server->pid_text, "--", "sleep", SECONDS);
    await_success(attach(server, "-q", "-F", RATE_HZ, "-d", SECONDS));
    await_success(perf);
    struct sampling_totals totals = read_facts(RECORDING).totals;
    if (totals.stops == 0)
        fail_test("the server was never found running\n");
    table_add(table,
              (struct figure){"redis-server, " SECONDS " s at " RATE_HZ " Hz", "KiB",
                              file_kib(RECORDING), "perf", file_kib(PERF_DATA), TIMES_LESS, 100});
    table_add_note(table, "%ju samples of all threads, %ju of them by a stop; perf took %u",
                   (uintmax_t)totals.samples, (uintmax_t)totals.stops, count_perf_samples());
}
