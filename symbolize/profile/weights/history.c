#include "symbolize/profile/weights/history.h"

#include "symbolize/profile/weights/partition.h"
#include "symbolize/profile/weights/spread.h"

bool sample_is_time_only(const struct record_sample *sample)
{
    /* The period is rounded up, and the gain down. */
    return sample->state == THREAD_RUNNING && !sample->waits_for_core && !sample->stack &&
           sample->period_us && sample->period_us - sample->cpu_us <= 1;
}

enum sample_role sample_role(const struct record_sample *sample)
{
    if ((!sample->stack && !sample->period_us && !sample->waits_for_core) ||
        sample_is_time_only(sample))
        return ROLE_GAP;
    if (sample->state == THREAD_RUNNING && !sample->waits_for_core)
        return ROLE_RUNNING;
    return sample->state == THREAD_RUNNING || sample->state == THREAD_WOKEN ? ROLE_CORE_WAIT
                                                                            : ROLE_SLEEPING;
}

bool sample_is_state_only(const struct record_sample *sample)
{
    return sample_role(sample) == ROLE_CORE_WAIT && !sample->stack && !sample->period_us;
}

void history_init(struct history *history, const struct stream_clock *clock)
{
    *history = (struct history){g_array_new(false, false, sizeof(struct interval)), clock->ticks};
    g_array_append_vals(history->intervals, &(struct interval){.time_us = clock->now_us}, 1);
}

void history_deinit(struct history *history)
{
    g_clear_pointer(&history->intervals, g_array_unref);
}

static struct interval *last_interval(const struct history *history)
{
    return history_at(history, history->intervals->len - 1);
}

/* Returns when the interval ends. */
static uint64_t close_last(struct history *history, const struct record_thread_end *gains,
                           uint64_t age_us, const struct stream_clock *clock)
{
    struct interval *last = last_interval(history);
    uint64_t since_us = clock->now_us - last->time_us;
    last->duration_us = since_us - MIN(age_us, since_us);
    last->account_us[TIME_ON_CORE] = gains->cpu_us;
    last->account_us[TIME_CORE_WAIT] = gains->core_wait_us;
    last->stayed_awake = gains->stayed_awake;
    last->outlasted_a_tick = clock->ticks > history->ticks + 1;
    return last->time_us + last->duration_us;
}

void history_add(struct history *history, const struct record_sample *sample,
                 const struct stream_clock *clock)
{
    struct record_thread_end gains = {sample->thread, sample->cpu_us, sample->core_wait_us,
                                      sample->stayed_awake};
    struct interval next = {
        .time_us = close_last(history, &gains, sample->age_us, clock),
        .period_us = MIN(sample->period_us, UINT32_MAX),
        .pause_us = MIN((sample->pause_ns + 500) / 1000, UINT32_MAX),
        .role = sample_role(sample),
        .is_state_only = sample_is_state_only(sample),
        .was_woken = sample->state == THREAD_WOKEN,
        .in_call = sample->call,
        .is_remote = sample->is_remote,
    };
    if (sample_is_time_only(sample) && last_interval(history)->is_state_only)
        last_interval(history)->role = ROLE_GAP;
    g_array_append_val(history->intervals, next);
    history->ticks = clock->ticks;
}

void history_close(struct history *history, const struct record_thread_end *end,
                   const struct stream_clock *clock)
{
    enum sample_role role = last_interval(history)->role;
    struct record_thread_end unchanged = {.stayed_awake =
                                              role == ROLE_RUNNING || role == ROLE_CORE_WAIT};
    close_last(history, end ?: &unchanged, 0, clock);
}

void history_forget(struct history *history, unsigned count)
{
    if (count == 0)
        return;
    g_array_remove_range(history->intervals, 1, count);
    *history_at(history, 0) = (struct interval){.time_us = history_at(history, 1)->time_us};
}

static uint64_t awake_us(const struct interval *interval)
{
    return interval->account_us[TIME_ON_CORE] + interval->account_us[TIME_CORE_WAIT];
}

/* A new thread is noticed late, with all the time that it has used. An old one that is first seen
 * awake and with no gains has no accounts up to then, so its time begins there. */
static void find_start(struct history *history, uint64_t earliest_us)
{
    struct interval *lead = history_at(history, 0);
    uint64_t end_us = lead->time_us + lead->duration_us;
    bool is_awake = history->intervals->len > 1 &&
                    (lead[1].role == ROLE_RUNNING || lead[1].role == ROLE_CORE_WAIT);
    if (awake_us(lead) > lead->duration_us || (is_awake && awake_us(lead) == 0))
        lead->duration_us = MIN(awake_us(lead), end_us - earliest_us);
    lead->time_us = end_us - lead->duration_us;
}

/* An exit is noticed late too, and what the thread did since its last sample is seldom known. */
static void find_end(struct history *history, uint64_t now_us)
{
    struct interval *last = last_interval(history);
    bool has_exited = last->time_us + last->duration_us < now_us;
    if (has_exited && last->role != ROLE_SLEEPING && last->role != ROLE_GAP)
        last->duration_us = MIN(last->duration_us, awake_us(last) + last->pause_us);
}

static void extend_first_sample(struct interval *lead, struct interval *first)
{
    for (enum time_kind kind = 0; kind < TIME_KIND_LIMIT; kind++) {
        uint64_t moved_us = lead->account_us[kind];
        if (kind != TIME_BLOCKED && first->role == ROLE_SLEEPING)
            continue;
        lead->account_us[kind] = 0;
        lead->duration_us -= moved_us;
        first->account_us[kind] += moved_us;
        first->time_us -= moved_us;
        first->duration_us += moved_us;
    }
}

static uint64_t cpu_in(const struct history *history)
{
    uint64_t cpu_us = 0;
    for (unsigned number = 0; number < history->intervals->len; number++)
        cpu_us += history_at(history, number)->account_us[TIME_ON_CORE];
    return cpu_us;
}

uint64_t history_weigh(struct history *history, const struct stream_clock *clock)
{
    struct interval *intervals = history_at(history, 0);
    unsigned count = history->intervals->len;
    uint64_t gained_us = cpu_in(history);
    find_start(history, clock->start_us);
    find_end(history, clock->now_us);
    partition_intervals(intervals, count);
    if (count > 1)
        extend_first_sample(&intervals[0], &intervals[1]);
    for (enum time_kind kind = 0; kind < TIME_KIND_LIMIT; kind++)
        spread_account(intervals, count, kind, clock->interval_us);
    return gained_us - cpu_in(history);
}
