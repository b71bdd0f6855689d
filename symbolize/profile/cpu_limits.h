/* What kept a profile's processes from using all cores: cgroups, and the host of a virtual machine.
 * All of it follows the slice. */
#pragma once

#include "symbolize/profile/profile.h"

/* A cgroup with a quota, over the time in which it had one. */
struct quota_use {
    const char *host;
    const char *path;
    double cores; /* on average */
    double span_us;
    double periods; /* in which it had work */
    double throttled_periods;
    double throttled_us; /* added up over the cores */
};

struct process_limits {
    unsigned cpuset_cores; /* at the end of the range; 0 for no limit */
    /* The quotas over it then: the tightest, and the outermost. NULL if there is none. */
    const struct quota_use *tightest;
    const struct quota_use *outermost;
};

struct cpu_limits {
    struct process_limits *processes; /* by process */
    GTree *quotas;
    /* The quota over a process of the slice that throttled the longest, or NULL. */
    const struct quota_use *throttler;
    unsigned throttler_count;
};

void cpu_limits_init(struct cpu_limits *limits, const struct profile *profile);
void cpu_limits_deinit(struct cpu_limits *limits);

/* How many of so many cores the quotas let the slice's processes use together, on average. */
double cpu_limits_allowed_cores(const struct cpu_limits *limits, const struct profile *profile,
                                unsigned cores);

struct steal_time {
    double steal_us;
    double busy_us;
};

/* The whole machine's, in the recording that had the most steal time. */
struct steal_time steal_time_measure(const struct profile *profile);
