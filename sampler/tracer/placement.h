/* Keeps the tracer off the cores where the target works, if it is allowed another. On the same core
 * it takes the target's place for the whole tick, and cannot tell a thread that works in a system
 * call from one that is only waking there. */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>

struct placement {
    cpu_set_t allowed;
    unsigned cores;
};

void placement_init(struct placement *placement);

/* Moves away from the threads in the array. True if the tracer was in the way of one. */
bool placement_avoid(const struct placement *placement, const GPtrArray *runners);
