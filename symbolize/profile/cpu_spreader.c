#include "symbolize/profile/cpu_spreader.h"

enum {
    BATCH_SAMPLES = 64
};

static void share_out(const GArray *batch, uint64_t cpu_us, struct cpu_creditor creditor)
{
    for (unsigned index = 0; index < batch->len; index++)
        creditor.credit(creditor.context, g_array_index(batch, uint32_t, index),
                        cpu_us / batch->len + (index < cpu_us % batch->len));
}

static bool was_busy(const struct cpu_spreader *spreader, const struct record_sample *sample,
                     uint64_t time_us)
{
    return spreader->was_running &&
           sample->cpu_us + sample->core_wait_us >= (time_us - spreader->last_time_us) / 4 * 3;
}

static void add_to_batch(struct cpu_spreader *spreader, uint32_t key, struct cpu_creditor creditor)
{
    spreader->batch = spreader->batch ?: g_array_new(false, false, sizeof key);
    g_array_append_val(spreader->batch, key);
    spreader->batch_us += spreader->pending_us;
    if (spreader->batch->len < BATCH_SAMPLES)
        return;
    share_out(spreader->batch, spreader->batch_us, creditor);
    g_clear_pointer(&spreader->batch, g_array_unref);
    spreader->batch_us = 0;
}

void cpu_spreader_add(struct cpu_spreader *spreader, const struct record_sample *sample,
                      uint64_t time_us, uint32_t key, struct cpu_creditor creditor)
{
    bool running = sample->state == THREAD_RUNNING && !sample->waits_for_core;
    spreader->pending_us += sample->cpu_us;
    if (running && was_busy(spreader, sample, time_us))
        creditor.credit(creditor.context, key, spreader->pending_us);
    else if (running)
        add_to_batch(spreader, key, creditor);
    if (running) {
        spreader->pending_us = 0;
        spreader->last_running_key = key;
    }
    spreader->was_running = running;
    spreader->last_time_us = time_us;
}

void cpu_spreader_settle(const struct cpu_spreader *spreader, uint64_t cpu_us,
                         struct cpu_creditor creditor)
{
    if (spreader->batch)
        share_out(spreader->batch, spreader->batch_us, creditor);
    if (spreader->pending_us + cpu_us > 0)
        creditor.credit(creditor.context, spreader->last_running_key,
                        spreader->pending_us + cpu_us);
}

void cpu_spreader_clear(struct cpu_spreader *spreader)
{
    g_clear_pointer(&spreader->batch, g_array_unref);
    *spreader = (struct cpu_spreader){0};
}
