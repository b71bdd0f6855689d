/* The overhead budget: how many of the ticks can be afforded. */
#pragma once

#include <stdint.h>

struct budget {
    double share; /* of the time, that ticks may cost */
    int64_t interval_ns;
    int64_t start_ns;
    int64_t paid_ns;    /* when it will have covered the ticks so far */
    double mean_gap_ns; /* that the recent ticks needed between them */
    unsigned charges;
};

void budget_init(struct budget *budget, double share, int64_t interval_ns, int64_t now_ns);

/* Charges a tick, and returns the rate for the schedule. That goes by the mean cost. If it went by
 * the last, a costly tick would hide what the program does next. */
double budget_charge(struct budget *budget, int64_t cost_ns, int64_t now_ns);
