/* What the kernel counted beside the samples: each process's user time, kernel time and faults, the
 * limits of its cgroups, and steal time. A slice leaves these rows alone, so a reader clips them.
 */
#pragma once

#include "symbolize/profile/profile.h"

/* The time that a row is of, from the start of its recording as it was before any slice. */
struct counted_span {
    uint32_t recording;
    uint64_t end_us;
    uint64_t span_us; /* it may reach back into an earlier file of a series */
};

struct usage_row {
    struct counted_span span;
    struct record_process_cpu counts; /* with the profile's number for the process */
};

struct cgroup_row {
    struct counted_span span;    /* of no length: it holds until the process's next */
    struct record_cgroup cgroup; /* with the profile's number for the process */
};

struct quota_row {
    struct counted_span span;
    struct record_quota counts;
};

struct steal_row {
    struct counted_span span;
    struct record_steal counts;
};

/* Each is in the order of the records, and has no row 0. */
struct kernel_counts {
    GArray *usages;
    GArray *cgroups;
    GArray *quotas;
    GArray *steals;
    /* Of the recording being read: */
    uint32_t processes_before;
    uint64_t clock_us;
    uint64_t cost_at_us;
};

struct kernel_counts *kernel_counts_create(void);
void kernel_counts_destroy(struct kernel_counts *counts);

/* Takes the valid records of the profile's last recording. */
void kernel_counts_add(struct profile *profile, const struct record *record);

/* The share of a span that lies in its recording's range of time. */
double share_in_range(const struct profile *profile, struct counted_span span);

/* Of a sum of such shares of counts. */
uint64_t whole_count(double count);
