/* What sampling costs, by the kernel's counters and not by stopframe's own figures. A busy machine
 * makes the time longer, but raises none of these counters. All of it needs a scratch_test. */
#pragma once

#include "tests/support/observe.h"

/* The voluntary context switches of a process's live threads. Each stop adds one. */
uint64_t count_switches(pid_t pid);

/* Waits until a process has used that much more CPU time. */
void await_cpu_time(pid_t pid, int64_t cpu_ns);

struct cost_meter {
    pid_t target, tracer;
    int64_t start_ns, tracer_cpu_ns;
    uint64_t switches;
};

/* Waits until the recorder has attached, which no budget covers, and measures from there on. */
struct cost_meter cost_meter_start(const struct child *recorder, pid_t target);

/* Expects the stops and the tracer's CPU time so far to fit a budget, which is a share of the time.
 * The recorder must still run, and the target must have so many threads that never sleep. */
void expect_cost_within(struct cost_meter meter, double budget, unsigned busy_threads);
