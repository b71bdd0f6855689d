/* Gathers one thread's samples as intervals, and weighs them. */
#pragma once

#include "lib/record/record.h"
#include "symbolize/profile/weights/interval.h"

/* The time that a stream of records has reached. */
struct stream_clock {
    uint64_t start_us;
    uint64_t now_us;
    uint64_t ticks; /* taken and dropped */
    uint64_t interval_us;
};

struct history {
    GArray *intervals; /* interval 0 leads up to the first sample, and interval N follows the Nth */
    uint64_t ticks;    /* at the last sample */
};

static inline void stream_clock_tick(struct stream_clock *clock, const struct record_tick *tick)
{
    clock->now_us += tick->elapsed_us;
    clock->ticks += tick->taken + tick->dropped;
}

enum sample_role sample_role(const struct record_sample *sample);

/* Whether the sample says only that the thread is no longer asleep. */
bool sample_is_state_only(const struct record_sample *sample);

/* Whether the sample only reports CPU time for which no stack was taken, as after a gap. Its period
 * is that time. It counts as a gap, and so does a state-only sample just before it. */
bool sample_is_time_only(const struct record_sample *sample);

void history_init(struct history *history, const struct stream_clock *clock);
void history_deinit(struct history *history);

void history_add(struct history *history, const struct record_sample *sample,
                 const struct stream_clock *clock);

/* Closes the last interval. Without a record, the thread is taken to have stayed as it was. */
void history_close(struct history *history, const struct record_thread_end *end,
                   const struct stream_clock *clock);

/* Forgets the oldest samples, but not the last. */
void history_forget(struct history *history, unsigned count);

/* Weighs a closed history, once. Afterwards the accounts of each interval add up to its duration,
 * and for each kind of time all weights add up to all accounts.
 *
 * Interval 0 then begins at the thread's start, and has the weight that no sample can carry. Its
 * time goes to the first sample, except that a sleeping sample takes only blocked time. If it was
 * closed before the clock's time the thread has exited, and it ends with its known time.
 *
 * Returns the CPU time that was dropped, because it did not fit in the thread's life. */
uint64_t history_weigh(struct history *history, const struct stream_clock *clock);

static inline struct interval *history_at(const struct history *history, unsigned number)
{
    return &g_array_index(history->intervals, struct interval, number);
}
