#include "sampler/tracer/schedule.h"

void schedule_init(struct schedule *schedule, int64_t interval_ns, int64_t now_ns)
{
    *schedule = (struct schedule){interval_ns, now_ns, now_ns, g_rand_new()};
}

uint64_t schedule_advance(struct schedule *schedule, int64_t now_ns)
{
    /* A tick due at the very end of its interval may begin in the next, and costs that one nothing.
     */
    int64_t missed = (now_ns - schedule->due_ns) / schedule->interval_ns;
    schedule->slot_ns += (1 + missed) * schedule->interval_ns;
    schedule->due_ns = schedule->slot_ns +
                       (int64_t)(g_rand_double(schedule->random) * (double)schedule->interval_ns);
    return missed;
}
