/* Moves the tracer off the cores where the target works, if another is idle. On the target's core
 * it takes its place for the whole tick. On another busy one it may hold up whatever feeds the
 * target, which it would then find waiting.
 *
 * Or does the opposite, for the sake of precision. An interrupt from another core is on its way for
 * some microseconds, and a thread that makes a system call meanwhile stops there. One that the
 * tracer's own timer has taken off its core stands exactly where it was. */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "sampler/tracer/roster.h"

struct placement {
    cpu_set_t allowed;
    unsigned cores;
    cpu_set_t chosen;
    cpu_set_t quiet; /* mostly idle, when last measured */
    uint64_t idle_ticks[CPU_SETSIZE];
    int64_t measured_ns;
    pid_t guide; /* the thread whose core is to be joined next; 0 for none */
};

void placement_init(struct placement *placement);

/* Keeps away from the threads in the array. True if the tracer was in the way of one. */
bool placement_avoid(struct placement *placement, const GPtrArray *runners);

/* Picks one of the threads in the array at random, if it has any, for placement_join. */
void placement_choose_guide(struct placement *placement, const GPtrArray *runners);

/* Moves to the core of that thread, and sleeps there for a moment. Call it just before a tick. */
void placement_join(const struct placement *placement, const struct roster *roster);

/* Whether the thread works on another core, where placement_join may find it some other time. */
bool placement_is_apart(const struct placement *placement, const struct thread *thread);
