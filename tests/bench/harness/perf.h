/* perf as a yardstick. */
#pragma once

#include "tests/bench/harness/benchmark.h"

/* Why perf cannot sample user and kernel time here, or NULL if it can. */
const char *perf_obstacle(void);

/* Starts `perf record -e cpu-clock` on the processes, or with NULL on all cores, and returns once
 * it samples. Only the second gives true shares: a clock that follows a thread is stopped and
 * started at every switch, which slows the switches and leaves them out. */
struct child *perf_start(const pid_t *pids, const char *const *options);
void perf_end(struct child *perf);

/* Options that perf_convert needs. The rate is a prime, so that it keeps step with nothing. */
#define PERF_RATE_HZ 997
#define PERF_USER_ADDRESSES ARGUMENTS("-F", G_STRINGIFY(PERF_RATE_HZ), "--user-regs=ip")

struct perf_totals {
    double cpu_ns; /* that its samples stand for */
    double kernel_percent;
};

/* Writes perf's samples as a recording, each at the address where the thread was in user code or
 * had left it. Modules and functions are taken from a recording of the same program, so that a
 * report gives both the same names. */
struct perf_totals perf_convert(const pid_t *pids, const char *model_path, const char *path);
