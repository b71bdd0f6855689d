#include "sampler/tracer/plan/budget.h"

#include <glib.h>

#include "lib/base/clock.h"

/* Budget that went unused is kept for this long, so that one slow stop drops no tick. */
#define SAVINGS_NS (500 * NS_PER_MS)
/* The rate of ticks is set to use this share of the budget. The rest slowly pays off any
 * overrun. */
#define PLANNED_SHARE 0.9
/* A lower rate would make the search for the next tick too long. */
#define LOWEST_RATE 1e-6

enum {
    SMOOTHING_TICKS = 128
};

void budget_init(struct budget *budget, double share, int64_t interval_ns, int64_t now_ns)
{
    *budget = (struct budget){share, interval_ns, .start_ns = now_ns, .paid_ns = now_ns};
}

double budget_charge(struct budget *budget, int64_t cost_ns, int64_t now_ns)
{
    if (budget->share == 0)
        return 1;
    double gap_ns = (double)cost_ns / (budget->share * PLANNED_SHARE);
    budget->charges = MIN(budget->charges + 1, SMOOTHING_TICKS);
    budget->mean_gap_ns += (gap_ns - budget->mean_gap_ns) / budget->charges;
    budget->paid_ns = MAX(budget->paid_ns, now_ns - SAVINGS_NS) + (int64_t)gap_ns;

    double debt_ns = (double)(budget->paid_ns - now_ns);
    double debt_limit_ns =
        MIN(SAVINGS_NS, (1 - PLANNED_SHARE) * (double)(now_ns - budget->start_ns));
    double wait_ns = MAX(budget->mean_gap_ns + debt_ns / SMOOTHING_TICKS, debt_ns - debt_limit_ns);
    return MAX((double)budget->interval_ns / MAX(wait_ns, (double)budget->interval_ns),
               LOWEST_RATE);
}
