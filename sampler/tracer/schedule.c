#include "sampler/tracer/schedule.h"

#include "sampler/clock.h"

/* Budget that went unused is kept for this long, so that one slow stop drops no tick. */
#define SAVINGS_NS (500 * NS_PER_MS)
/* Ticks are planned for this much of the budget. The rest covers a debt, which is paid off slowly.
 */
#define PLANNED_SHARE 0.9

enum {
    SMOOTHING_TICKS = 128
};

void schedule_init(struct schedule *schedule, int64_t interval_ns, double budget, int64_t now_ns)
{
    *schedule = (struct schedule){
        interval_ns,       budget,           .paid_ns = now_ns,     .start_ns = now_ns,
        .slot_ns = now_ns, .due_ns = now_ns, .random = g_rand_new()};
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
    double gap_ns = (double)cost_ns / (schedule->budget * PLANNED_SHARE);
    schedule->charges = MIN(schedule->charges + 1, SMOOTHING_TICKS);
    schedule->mean_gap_ns += (gap_ns - schedule->mean_gap_ns) / schedule->charges;
    schedule->paid_ns = MAX(schedule->paid_ns, now_ns - SAVINGS_NS) + (int64_t)gap_ns;

    double debt_ns = (double)(schedule->paid_ns - now_ns);
    double debt_limit_ns =
        MIN(SAVINGS_NS, (1 - PLANNED_SHARE) * (double)(now_ns - schedule->start_ns));
    double wait_ns =
        MAX(schedule->mean_gap_ns + debt_ns / SMOOTHING_TICKS, debt_ns - debt_limit_ns);
    schedule->owed_intervals += MAX(wait_ns / (double)schedule->interval_ns - 1, 0);
    int64_t dropped = (int64_t)schedule->owed_intervals;
    schedule->owed_intervals -= (double)dropped;
    if (dropped > 0)
        move_on(schedule, dropped);
    return dropped;
}
