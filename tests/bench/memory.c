/* The peak resident memory of the command and its tracer together, early and late in a run. */
#include <unistd.h>

#include "sampler/target/procfs/process.h"
#include "tests/bench/harness/redis.h"

/* Ten times the default, so that the run has the samples of a much longer one. */
#define RATE_HZ "1000"

enum {
    EARLY_SECONDS = 5,
    LATE_SECONDS = 20,
};

static double peak_mib(pid_t pid)
{
    int64_t kib = procfs_status_number(pid, "VmHWM");
    if (kib <= 0)
        fail_test("the profiler or its tracer is not running\n");
    return (double)kib / 1024;
}

BENCHMARK(memory)
{
    struct child *server = start_loaded_redis(table);
    struct child *command = attach(server, "-q", "-F", RATE_HZ);
    sleep(EARLY_SECONDS);
    pid_t tracer = first_child(command->pid);
    double early_mib = peak_mib(command->pid) + peak_mib(tracer);
    sleep(LATE_SECONDS - EARLY_SECONDS);
    double tracer_mib = peak_mib(tracer), late_mib = peak_mib(command->pid) + tracer_mib;
    end_recorder(command);

    const char *early = scratch_printf("after %d s", EARLY_SECONDS);
    table_add(table, (struct figure){scratch_printf("peak on redis-server, %d s", LATE_SECONDS),
                                     "MiB", late_mib, early, early_mib, FIGURE_UNDER, 50});
    table_add(table, (struct figure){"its growth", "MiB", late_mib, early, early_mib, RATIO_AT_MOST,
                                     1.05});
    table_add_note(table, "%ju ticks at %s Hz; the tracer's part is %.1f MiB",
                   (uintmax_t)read_facts(RECORDING).totals.ticks, RATE_HZ, tracer_mib);
}

BENCHMARK(memory_under_churn)
{
    struct child *target = start_target(TARGET("churn"), "endless");
    struct child *command =
        attach(target, "-q", EVERY_TICK, "-F", RATE_HZ, "--rotate", "1", "--keep", "2");
    sleep(EARLY_SECONDS);
    pid_t tracer = first_child(command->pid);
    double early_mib = peak_mib(command->pid) + peak_mib(tracer);
    sleep(LATE_SECONDS - EARLY_SECONDS);
    double late_mib = peak_mib(command->pid) + peak_mib(tracer);
    end_recorder(command);
    table_add(table,
              (struct figure){scratch_printf("peak under churn, rotating, %d s", LATE_SECONDS),
                              "MiB", late_mib, scratch_printf("after %d s", EARLY_SECONDS),
                              early_mib, RATIO_AT_MOST, 1.1});
}
