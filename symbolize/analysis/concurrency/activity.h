/* What a thread was doing in each sample: working, spinning or waiting. */
#pragma once

#include "symbolize/profile/profile.h"

enum activity {
    ACTIVITY_NONE,    /* left out by a slice */
    ACTIVITY_WORK,    /* on a core, or waiting for one */
    ACTIVITY_SPIN,    /* the same, but only to wait: in MPI, OpenMP, a spin lock or a yield */
    ACTIVITY_LOCKED,  /* asleep until it gets a lock */
    ACTIVITY_WAITING, /* for anything else */
    ACTIVITY_LIMIT,
};

/* Of enum activity, by sample. Free it with g_free. */
uint8_t *sample_activities(const struct profile *profile);

/* By sample: the CPU time that was used while it lasted, and the time spent waiting for a core.
 * These differ from its weights, which may have been used at other times. Work that ticks missed
 * counts for the thread's next sample that is awake. Free the results with g_free. */
uint64_t *cpu_during_samples(const struct profile *profile);
uint64_t *core_wait_during_samples(const struct profile *profile);
