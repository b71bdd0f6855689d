/* What the profiled programs share: their argument, their clocks, and work for the processor. */
#pragma once

#include <err.h>
#include <sched.h>
#include <stdlib.h>

#include "lib/base/clock.h"

#ifdef __clang__
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif
#define INLINED __attribute__((always_inline)) static inline

static inline int64_t duration_argument_ns(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: %s MILLISECONDS", argv[0]);
    return strtoll(argv[1], NULL, 10) * NS_PER_MS;
}

static inline int64_t thread_cpu_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline double milliseconds(int64_t ns)
{
    return (double)ns / NS_PER_MS;
}

static inline int compare_ns(const void *left, const void *right)
{
    const int64_t *first = left, *second = right;
    return (*first > *second) - (*first < *second);
}

static inline int64_t median_ns(int64_t *times_ns, size_t count)
{
    qsort(times_ns, count, sizeof *times_ns, compare_ns);
    return times_ns[count / 2];
}

/* Each step waits for the one before and touches no memory, so its speed is steady. */
INLINED void compute(uint64_t steps)
{
    for (uint64_t value = 3; steps > 0; steps--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static inline uint64_t steps_taking(int64_t ns)
{
    const uint64_t trial_steps = 10000000;
    int64_t start_ns = thread_cpu_ns();
    compute(trial_steps);
    return (uint64_t)((double)trial_steps * (double)ns / (double)(thread_cpu_ns() - start_ns));
}

/* Moves the calling thread to the index-th of the cores, counting round and round. */
static inline void move_to_core(const cpu_set_t *cores, unsigned index)
{
    cpu_set_t one = {0};
    index %= CPU_COUNT(cores);
    for (int core = 0; CPU_COUNT(&one) == 0; core++)
        if (CPU_ISSET(core, cores) && index-- == 0)
            CPU_SET(core, &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        err(1, "sched_setaffinity");
}
