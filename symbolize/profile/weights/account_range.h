/* Cuts a thread's weights down to a range of time.
 *
 * For each kind of time, the samples take up consecutive stretches of the thread's account. A range
 * of time is a stretch of that account too, and a sample keeps what the two have in common. So the
 * weights in a range add up to its accounts, and ranges that meet add up exactly. */
#pragma once

#include "symbolize/profile/weights/interval.h"

/* Starts with only the times set. */
struct account_range {
    uint64_t from_us;
    uint64_t to_us;
    uint64_t before_us[TIME_KIND_LIMIT]; /* how much of each account is still to be skipped */
    uint64_t within_us[TIME_KIND_LIMIT]; /* and how much is to be kept after that */
};

/* First give it all of the thread's intervals. */
void account_range_measure(struct account_range *range, const struct interval *interval);

/* Then give it them again, in order. It cuts their times, accounts and weights. */
void account_range_cut(struct account_range *range, struct interval *interval);
