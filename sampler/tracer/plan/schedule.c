#include "sampler/tracer/plan/schedule.h"

#include <glib.h>

/* 2^64 divided by the golden ratio. Its multiples are spread as evenly as can be. */
#define GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

static double as_fraction(uint64_t bits)
{
    return (double)(bits >> 11) / (double)(UINT64_C(1) << 53);
}

static uint64_t scramble(uint64_t bits)
{
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 32) * GOLDEN_STEP;
    return bits;
}

int64_t schedule_period_ns(const struct schedule *schedule)
{
    return (int64_t)((double)schedule->interval_ns / schedule->rate);
}

uint64_t schedule_intervals(const struct schedule *schedule, int64_t time_ns)
{
    return time_ns < schedule->start_ns
               ? 0
               : 1 + (time_ns - schedule->start_ns) / schedule->interval_ns;
}

struct tick schedule_next(const struct schedule *schedule, int64_t after_ns)
{
    struct tick tick = {.period_ns = schedule_period_ns(schedule)};
    for (uint64_t number = MAX(schedule_intervals(schedule, after_ns), 1) - 1;; number++) {
        if (as_fraction(number * GOLDEN_STEP) >= schedule->rate)
            continue;
        double offset = number ? as_fraction(scramble(schedule->seed + number)) : 0;
        tick.time_ns = schedule->start_ns + (int64_t)number * schedule->interval_ns +
                       (int64_t)(offset * (double)schedule->interval_ns);
        if (tick.time_ns >= schedule->end_ns && number > 0)
            return (struct tick){NO_TICK, tick.period_ns};
        if (tick.time_ns > after_ns)
            return tick;
    }
}
