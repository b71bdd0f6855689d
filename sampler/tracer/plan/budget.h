/* The overhead budget: how many of the ticks can be afforded. */
#pragma once

#include <stdint.h>

struct budget {
    double share; /* the share of the time that ticks may cost */
    int64_t interval_ns;
    int64_t start_ns;
    int64_t paid_ns;    /* when the budget will have covered the ticks so far */
    double mean_gap_ns; /* the mean time that the budget needs to cover a tick */
    unsigned charges;
};

void budget_init(struct budget *budget, double share, int64_t interval_ns, int64_t now_ns);

/* Charges a tick, and returns the rate for the schedule. The rate follows the mean cost. If it
 * followed the last tick's, a costly tick would hide what the program does next. */
double budget_charge(struct budget *budget, int64_t cost_ns, int64_t now_ns);
