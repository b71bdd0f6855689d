/* When ticks fall: once in each interval, at a random point, so that periodic work cannot hide. It
 * is a pure function, so the stoppers agree on each tick without being told. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_TICK INT64_MAX

struct schedule {
    int64_t start_ns; /* of the first interval, whose tick is at its very start */
    int64_t end_ns;
    int64_t interval_ns;
    uint64_t seed;
    double rate; /* the share of the intervals that get their tick; above 0 */
};

struct tick {
    int64_t time_ns;
    int64_t period_ns; /* the mean time between ticks just then */
};

/* The first tick after a time. Its time is NO_TICK if there is none before the end. Lowering the
 * rate takes ticks away, and moves none. */
struct tick schedule_next(const struct schedule *schedule, int64_t after_ns);

int64_t schedule_period_ns(const struct schedule *schedule);

/* How many intervals have begun by a time. */
uint64_t schedule_intervals(const struct schedule *schedule, int64_t time_ns);
