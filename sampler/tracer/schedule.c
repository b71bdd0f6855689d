#include "sampler/tracer/schedule.h"

#include "sampler/clock.h"

/* Budget that went unused is kept for this long, so that one slow stop drops no tick. */
#define SAVINGS_NS (500 * NS_PER_MS)

void schedule_init(struct schedule *schedule, int64_t interval_ns, double budget, int64_t now_ns)
{
    *schedule = (struct schedule){interval_ns, budget, now_ns, now_ns, now_ns, g_rand_new()};
}

void schedule_deinit(struct schedule *schedule)
{
    g_rand_free(schedule->random);
}

static void move_on(struct schedule *schedule, int64_t intervals)
{
    schedule->slot_ns += intervals * schedule->interval_ns;
    schedule->due_ns = schedule->slot_ns +
                       (int64_t)(g_rand_double(schedule->random) * (double)schedule->interval_ns);
}

uint64_t schedule_advance(struct schedule *schedule, int64_t now_ns)
{
    /* A tick due at the very end of its interval may begin in the next, which still gets its own.
     */
    int64_t missed = (now_ns - schedule->due_ns) / schedule->interval_ns;
    move_on(schedule, 1 + missed);
    return missed;
}

uint64_t schedule_charge(struct schedule *schedule, int64_t cost_ns, int64_t now_ns)
{
    schedule->paid_ns =
        MAX(schedule->paid_ns, now_ns - SAVINGS_NS) + (int64_t)((double)cost_ns / schedule->budget);
    int64_t unaffordable = (schedule->paid_ns - schedule->slot_ns) / schedule->interval_ns;
    if (unaffordable <= 0)
        return 0;
    move_on(schedule, unaffordable);
    return unaffordable;
}
