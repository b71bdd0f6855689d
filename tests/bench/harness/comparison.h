/* Records a program with stopframe, at its defaults, and with perf over the same seconds. */
#pragma once

#include "tests/bench/harness/benchmark.h"

struct cpu_shares {
    /* Percentages of the CPU time by the innermost function that is not inlined, with the time that
     * the kernel worked for it in calls and faults. NULL where perf cannot run. */
    GHashTable *functions;
    double kernel_percent;
};

struct comparison {
    struct cpu_shares ours, perf;
};

/* Attaches to the target and its children until they have used enough CPU time to tell 3 points.
 * `program` is the command for stopframe. Notes the count of samples, and their margin. */
struct comparison record_beside_perf(struct table *table, const struct child *target,
                                     const char *const *program);

double share_of(const struct cpu_shares *shares, const char *function);

/* Each adds a row, unless perf could not run. The first has the largest difference among the ten
 * hottest functions of either profiler, and notes those that have a share to speak of. */
void compare_functions(struct table *table, const struct comparison *comparison);
void compare_kernel_time(struct table *table, const struct comparison *comparison);
