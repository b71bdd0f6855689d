/* When ticks fall: once in each interval, at a random point, so that periodic work cannot hide. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct schedule {
    int64_t interval_ns;
    int64_t slot_ns; /* the start of the interval that holds the next tick */
    int64_t due_ns;
    GRand *random;
};

/* The first tick is due at once. */
void schedule_init(struct schedule *schedule, int64_t interval_ns, int64_t now_ns);

/* Moves on from a tick that began at now_ns. Returns how many intervals passed without one. */
uint64_t schedule_advance(struct schedule *schedule, int64_t now_ns);
