/* Moves the tracer off the cores where the target works, if another is idle. On the target's core
 * it takes its place for the whole tick. On another busy one it may hold up whatever feeds the
 * target, which it would then find waiting. */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct placement {
    cpu_set_t allowed;
    unsigned cores;
    cpu_set_t chosen;
    cpu_set_t quiet; /* mostly idle, when last measured */
    uint64_t idle_ticks[CPU_SETSIZE];
    int64_t measured_ns;
};

void placement_init(struct placement *placement);

/* Keeps away from the threads in the array. True if the tracer was in the way of one. */
bool placement_avoid(struct placement *placement, const GPtrArray *runners);
