#include "symbolize/profile/tally/cpu_batch.h"

#include <string.h>

#include "symbolize/profile/weights/spread.h"

enum {
    MAX_INTERVALS = SPREAD_BATCH_SAMPLES + 2 /* with the one before them, and one that is open */
};

struct cpu_batch {
    struct history history; /* without the samples that have no bearing on CPU time */
    uint32_t keys[MAX_INTERVALS];
    uint64_t open_us; /* gained by those since the last one in it */
};

struct cpu_batch *cpu_batch_create(const struct stream_clock *clock)
{
    struct cpu_batch *batch = g_new0(struct cpu_batch, 1);
    history_init(&batch->history, clock);
    return batch;
}

void cpu_batch_destroy(struct cpu_batch *batch)
{
    history_deinit(&batch->history);
    g_free(batch);
}

static void credit_first(const struct cpu_batch *batch, unsigned count, uint64_t more_us,
                         struct cpu_credits credits)
{
    struct interval intervals[MAX_INTERVALS];
    memcpy(intervals, history_at(&batch->history, 0), count * sizeof *intervals);
    intervals[count - 1].account_us[TIME_ON_CORE] += more_us;
    spread_account(intervals, count, TIME_ON_CORE, 0);
    for (unsigned number = 0; number < count; number++)
        credits.add(credits.context, batch->keys[number],
                    intervals[number].weight_us[TIME_ON_CORE]);
}

void cpu_batch_add(struct cpu_batch *batch, const struct record_sample *sample, uint32_t key,
                   const struct stream_clock *clock, struct cpu_credits credits)
{
    unsigned number = batch->history.intervals->len;
    enum sample_role role = sample_role(sample);
    batch->open_us += sample->cpu_us;
    const struct interval *last = history_at(&batch->history, number - 1);
    bool may_bound_gap = sample_is_state_only(sample) || last->role == ROLE_GAP;
    if (role != ROLE_RUNNING && role != ROLE_GAP && !may_bound_gap)
        return;
    struct record_sample kept = *sample;
    kept.cpu_us = batch->open_us;
    history_add(&batch->history, &kept, clock);
    batch->open_us = 0;
    batch->keys[number] = key;
    if (number + 1 < MAX_INTERVALS)
        return;
    credit_first(batch, number, 0, credits);
    history_forget(&batch->history, number - 1);
    batch->keys[1] = key;
}

void cpu_batch_settle(const struct cpu_batch *batch, uint64_t cpu_us, struct cpu_credits credits)
{
    credit_first(batch, batch->history.intervals->len, batch->open_us + cpu_us, credits);
}
