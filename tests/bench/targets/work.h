/* What the profiled programs share: their argument, their clocks, and work for the processor. */
#pragma once

#include <err.h>
#include <stdlib.h>

#include "sampler/clock.h"

#define OWN_FRAME __attribute__((noinline))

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
static inline void compute(uint64_t steps)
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
