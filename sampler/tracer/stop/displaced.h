/* Finds the thread that a stopper took off its core.
 *
 * At a switch the scheduler stamps the thread that leaves and the one that arrives with the same
 * reading of the core's clock, to the nanosecond. procfs shows that as se.exec_start. */
#pragma once

#include "sampler/tracer/plan/plan.h"

/* A stopper's arrival on its core. */
struct arrival {
    int64_t charged_at_ns;
    int64_t woke_ns; /* by CLOCK_MONOTONIC, a moment later */
};

struct displaced {
    const struct planned_thread *thread;
    struct task_clock clock;
    struct task_switches switches;
};

/* Looks among the candidates that were last seen on a core. */
bool displaced_find_on(const struct plan *plan, unsigned core, struct arrival arrival,
                       struct displaced *found);

/* Looks there first, and then among the others until end_ns. */
bool displaced_find(const struct plan *plan, unsigned core, struct arrival arrival, int64_t end_ns,
                    struct displaced *found);
