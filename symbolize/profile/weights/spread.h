/* Spreads one of a thread's accounts over its samples. */
#pragma once

#include "symbolize/profile/weights/interval.h"

enum {
    /* An account is spread in batches, so that a weight comes from the time around its sample. In
     * smaller ones, long spells of work would draw the time of short ones that ticks miss. */
    SPREAD_BATCH_SAMPLES = 32,
    SPREAD_BATCH_US = 500000,
};

/* Sets the weights of one kind, which then add up to its accounts.
 *
 * What is certain goes straight to its own sample: all of a gap, a long sleep but for one period,
 * and a wait for a core of more than tick_us that ends a sleep. The rest is shared, in proportion
 * to their periods, among the samples of the first sort that a batch has:
 *
 *   on a core  running ones; ones that lost their core in the middle of their work
 *   core wait  ones that wait for a core; running ones
 *   blocked    sleeping ones; ones that wait for a core in a call; running ones in a call
 *
 * A sample without a period gives way to those of its sort that have one, and for a core wait to
 * running ones too. Where there is none, the first interval gets the weight. */
void spread_account(struct interval *intervals, unsigned count, enum time_kind kind,
                    uint64_t tick_us);
