#include "symbolize/profile/weights/spread.h"

#include <glib.h>

/* How good a sample is as evidence of where a kind of time went. */
enum rank {
    RANK_NONE,
    RANK_POOR,
    RANK_FAIR,
    RANK_GOOD,
    RANK_UNBIASED,
};

static enum rank rank_of(const struct interval *interval, enum time_kind kind)
{
    enum sample_role role = interval->role;
    bool is_awake = role == ROLE_RUNNING || role == ROLE_CORE_WAIT;
    if (kind == TIME_ON_CORE && role == ROLE_RUNNING)
        return interval->period_us ? RANK_UNBIASED : RANK_FAIR;
    if (kind == TIME_ON_CORE && role == ROLE_CORE_WAIT && interval->period_us &&
        !interval->was_woken)
        return RANK_POOR;
    if (kind == TIME_CORE_WAIT && is_awake)
        return !interval->period_us     ? RANK_POOR
               : role == ROLE_CORE_WAIT ? RANK_UNBIASED
                                        : RANK_GOOD;
    if (kind == TIME_BLOCKED && role == ROLE_SLEEPING)
        return interval->period_us ? RANK_UNBIASED : RANK_GOOD;
    if (kind == TIME_BLOCKED && is_awake && interval->in_call)
        return role == ROLE_CORE_WAIT ? RANK_FAIR : RANK_POOR;
    return RANK_NONE;
}

/* For the waiting for a core, running samples also count towards a batch. Otherwise the little that
 * every stop adds would go to some rare waiting sample, far away in time. */
static bool fills_batch(const struct interval *interval, enum time_kind kind)
{
    return rank_of(interval, kind) >= (kind == TIME_CORE_WAIT ? RANK_GOOD : RANK_UNBIASED);
}

static uint64_t certain_us(const struct interval *interval, enum time_kind kind, uint64_t tick_us)
{
    const uint64_t *account_us = interval->account_us;
    if (interval->role == ROLE_GAP)
        return account_us[kind];
    /* No two ticks are more than two periods apart. */
    bool is_long =
        interval->outlasted_a_tick || interval->duration_us > 2 * (uint64_t)interval->period_us;
    if (interval->role != ROLE_SLEEPING || kind == TIME_ON_CORE || !is_long)
        return 0;
    /* A sleeper that has been woken looks the same until it has had a core. */
    bool woke_slowly = account_us[TIME_CORE_WAIT] > MAX(tick_us, interval->period_us);
    if (kind == TIME_CORE_WAIT)
        return woke_slowly ? account_us[kind] : 0;
    uint64_t asleep_us = woke_slowly ? account_us[kind] : interval->duration_us;
    return MIN(account_us[kind], asleep_us - MIN(asleep_us, interval->period_us));
}

/* Returns the time that none of the batch's samples can take. */
static uint64_t spread_batch(struct interval *first, const struct interval *end,
                             enum time_kind kind, uint64_t tick_us)
{
    enum rank best = RANK_NONE;
    uint64_t rest_us = 0, claims = 0;
    for (struct interval *interval = first; interval < end; interval++) {
        enum rank rank = rank_of(interval, kind);
        interval->weight_us[kind] = certain_us(interval, kind, tick_us);
        rest_us += interval->account_us[kind] - interval->weight_us[kind];
        if (rank >= best)
            claims = (rank == best ? claims : 0) + MAX(interval->period_us, 1);
        best = MAX(best, rank);
    }
    for (struct interval *interval = first; best != RANK_NONE && claims; interval++) {
        if (rank_of(interval, kind) != best)
            continue;
        uint64_t claim = MAX(interval->period_us, 1);
        uint64_t share_us = (unsigned __int128)rest_us * claim / claims;
        interval->weight_us[kind] += share_us;
        rest_us -= share_us;
        claims -= claim;
    }
    return rest_us;
}

/* A long sleep separates two phases, so half a batch is enough on each side of it. */
static bool begins_batch(const struct interval *interval, const struct interval *first,
                         enum time_kind kind, unsigned fewer_samples)
{
    if (interval->role == ROLE_SLEEPING && interval->duration_us >= SPREAD_BATCH_US)
        return fewer_samples >= SPREAD_BATCH_SAMPLES / 2;
    return fills_batch(interval, kind) && fewer_samples >= SPREAD_BATCH_SAMPLES &&
           interval->time_us - first->time_us >= SPREAD_BATCH_US;
}

void spread_account(struct interval *intervals, unsigned count, enum time_kind kind,
                    uint64_t tick_us)
{
    struct interval *first = intervals, *end = intervals + count;
    unsigned batched = 0, remaining = 0;
    for (const struct interval *interval = first; interval < end; interval++)
        remaining += fills_batch(interval, kind);
    for (struct interval *interval = first; interval < end; interval++) {
        if (begins_batch(interval, first, kind, MIN(batched, remaining))) {
            spread_batch(first, interval, kind, tick_us);
            first = interval;
            batched = 0;
        }
        batched += fills_batch(interval, kind);
        remaining -= fills_batch(interval, kind);
    }
    uint64_t unsampled_us = spread_batch(first, end, kind, tick_us);
    intervals->weight_us[kind] += unsampled_us;
}
