#include "symbolize/profile/weights/account_range.h"

#include <glib.h>

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return part < whole ? (unsigned __int128)amount * part / whole : amount;
}

static uint64_t time_before(const struct interval *interval, uint64_t time_us)
{
    return MIN(time_us - MIN(time_us, interval->time_us), interval->duration_us);
}

/* The parts add up to the time that has passed, and none ever shrinks. A sleeper is blocked first,
 * since a tick would have seen it move. Otherwise the kinds of time are evenly mixed. */
static void accounts_before(const struct interval *interval, uint64_t time_us, uint64_t *parts_us)
{
    const uint64_t *account_us = interval->account_us;
    uint64_t passed_us = time_before(interval, time_us);
    parts_us[TIME_BLOCKED] =
        interval->role == ROLE_SLEEPING
            ? MIN(passed_us, account_us[TIME_BLOCKED])
            : part_of(account_us[TIME_BLOCKED], passed_us, interval->duration_us);
    passed_us -= parts_us[TIME_BLOCKED];
    parts_us[TIME_CORE_WAIT] = part_of(account_us[TIME_CORE_WAIT], passed_us,
                                       account_us[TIME_CORE_WAIT] + account_us[TIME_ON_CORE]);
    parts_us[TIME_ON_CORE] = passed_us - parts_us[TIME_CORE_WAIT];
}

void account_range_measure(struct account_range *range, const struct interval *interval)
{
    uint64_t from_us[TIME_KIND_LIMIT], to_us[TIME_KIND_LIMIT];
    accounts_before(interval, range->from_us, from_us);
    accounts_before(interval, range->to_us, to_us);
    for (enum time_kind kind = 0; kind < TIME_KIND_LIMIT; kind++) {
        range->before_us[kind] += from_us[kind];
        range->within_us[kind] += to_us[kind] - from_us[kind];
    }
}

static uint64_t take(uint64_t *left_us, uint64_t wanted_us)
{
    uint64_t taken_us = MIN(*left_us, wanted_us);
    *left_us -= taken_us;
    return taken_us;
}

void account_range_cut(struct account_range *range, struct interval *interval)
{
    struct account_range own = {.from_us = range->from_us, .to_us = range->to_us};
    account_range_measure(&own, interval);
    for (enum time_kind kind = 0; kind < TIME_KIND_LIMIT; kind++) {
        uint64_t *weight_us = &interval->weight_us[kind];
        *weight_us -= take(&range->before_us[kind], *weight_us);
        *weight_us = take(&range->within_us[kind], *weight_us);
        interval->account_us[kind] = own.within_us[kind];
    }
    interval->duration_us =
        time_before(interval, range->to_us) - time_before(interval, range->from_us);
    interval->time_us = CLAMP(interval->time_us, range->from_us, range->to_us);
}
