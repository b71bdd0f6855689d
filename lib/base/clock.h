/* Time in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* -1 if the clock cannot be read, as when its process is gone. */
static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? now.tv_sec * NS_PER_S + now.tv_nsec : -1;
}

static inline int64_t monotonic_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* Zero once the deadline has passed. */
static inline struct timespec time_until(int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - monotonic_ns();
    return left_ns > 0 ? (struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S}
                       : (struct timespec){0};
}

/* The unit in which procfs gives times. */
static inline int64_t procfs_tick_ns(void)
{
    return NS_PER_S / sysconf(_SC_CLK_TCK);
}
