/* When ticks fall: once in each interval, at a random point, so that periodic work cannot hide, and
 * only as often as the overhead budget allows. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct schedule {
    int64_t interval_ns;
    double budget;   /* the share of the time that ticks may cost */
    int64_t paid_ns; /* when the budget will have covered the ticks so far */
    int64_t start_ns;
    double mean_gap_ns; /* that the recent ticks needed between them */
    unsigned charges;
    double owed_intervals; /* a fraction that is yet to be dropped */
    int64_t slot_ns;       /* the start of the interval that holds the next tick */
    int64_t due_ns;
    GRand *random;
};

/* The first tick is due at once. */
void schedule_init(struct schedule *schedule, int64_t interval_ns, double budget, int64_t now_ns);
void schedule_deinit(struct schedule *schedule);

/* Moves on from a tick that began at now_ns. Returns how many intervals passed without one. */
uint64_t schedule_advance(struct schedule *schedule, int64_t now_ns);

/* Charges the budget, and drops the coming ticks that it cannot afford. Returns how many.
 * The gap goes by the mean cost. If it went by the last, the samples that cost most, those of
 * running threads, would also last longest. */
uint64_t schedule_charge(struct schedule *schedule, int64_t cost_ns, int64_t now_ns);
