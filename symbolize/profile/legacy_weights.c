#include "symbolize/profile/legacy_weights.h"

#include "lib/base/row_index.h"

enum {
    BATCH_SAMPLES = 64
};

static struct profile_recording *recording_of(const struct legacy_weights *weights)
{
    return profile_recording(weights->profile, weights->profile->recordings->len - 1);
}

static void close_sample(struct profile_sample *sample, uint64_t end_unix_us, uint64_t core_wait_us)
{
    uint64_t wall_us = end_unix_us - sample->time_unix_us;
    sample->duration_us = sample->weight_us[MODE_WALL] = wall_us;
    sample->weight_us[MODE_WAIT] =
        sample->state == THREAD_RUNNING ? MIN(core_wait_us, wall_us) : wall_us;
}

static void credit(const struct legacy_weights *weights, uint32_t number, uint64_t cpu_us)
{
    struct profile_sample *sample = profile_sample(weights->profile, number);
    sample->weight_us[MODE_CPU] += cpu_us;
    recording_of(weights)->calls_us += sample->call ? cpu_us : 0;
}

static void share_out_batch(struct legacy_weights *weights)
{
    g_autoptr(GArray) batch = g_steal_pointer(&weights->batch);
    for (unsigned index = 0; batch && index < batch->len; index++)
        credit(weights, g_array_index(batch, uint32_t, index),
               weights->batch_us / batch->len + (index < weights->batch_us % batch->len));
    weights->batch_us = 0;
}

/* The last sample is a running one. */
static void place_pending_time(struct legacy_weights *weights, bool was_busy)
{
    if (was_busy) {
        credit(weights, weights->last_sample, weights->pending_us);
    } else {
        weights->batch = weights->batch ?: g_array_new(false, false, sizeof(uint32_t));
        weights->batch_us += weights->pending_us;
        if (g_array_append_val(weights->batch, weights->last_sample)->len == BATCH_SAMPLES)
            share_out_batch(weights);
    }
    weights->pending_us = 0;
    weights->last_running_sample = weights->last_sample;
}

/* A sleeper that has been woken looks the same until it has had a core. If that took longer than a
 * tick, the end of its sleep was a wait for one. */
static void split_off_wakeup(struct legacy_weights *weights, uint64_t now_unix_us,
                             uint64_t core_wait_us)
{
    struct profile_sample *sleep = profile_sample(weights->profile, weights->last_sample);
    uint64_t interval_us = recording_of(weights)->start.interval_ns / 1000;
    if (sleep->state != THREAD_SLEEPING || core_wait_us <= interval_us ||
        core_wait_us >= now_unix_us - sleep->time_unix_us)
        return;
    struct profile_sample woken = {.time_unix_us = now_unix_us - core_wait_us,
                                   .thread = sleep->thread,
                                   .stack = sleep->stack,
                                   .state = THREAD_WOKEN};
    close_sample(sleep, woken.time_unix_us, 0);
    weights->last_sample = rows_append(weights->profile->samples, &woken);
}

void legacy_weights_add(struct legacy_weights *weights, const struct record_sample *sample,
                        const struct profile_sample *row)
{
    struct profile *profile = weights->profile;
    uint32_t last = weights->last_sample;
    uint64_t since_us = row->time_unix_us - profile_sample(profile, last)->time_unix_us;
    bool was_busy = last && last == weights->last_running_sample &&
                    sample->cpu_us + sample->core_wait_us >= since_us / 4 * 3;
    if (last) {
        split_off_wakeup(weights, row->time_unix_us, sample->core_wait_us);
        close_sample(profile_sample(profile, weights->last_sample), row->time_unix_us,
                     sample->state == THREAD_RUNNING ? sample->core_wait_us : 0);
    }
    weights->last_sample = rows_append(profile->samples, row);
    weights->pending_us += sample->cpu_us;
    if (sample->state == THREAD_RUNNING && !sample->waits_for_core)
        place_pending_time(weights, was_busy);
}

void legacy_weights_end(struct legacy_weights *weights, uint64_t cpu_us, uint64_t end_unix_us)
{
    struct profile *profile = weights->profile;
    if (weights->last_sample)
        close_sample(profile_sample(profile, weights->last_sample), end_unix_us, 0);
    share_out_batch(weights);
    struct profile_sample unsampled = {
        .time_unix_us = end_unix_us,
        .weight_us[MODE_CPU] = weights->pending_us + cpu_us,
        .thread = weights->thread,
        .stack = PROFILE_UNSAMPLED,
        .state = THREAD_RUNNING,
    };
    if (weights->last_running_sample)
        credit(weights, weights->last_running_sample, unsampled.weight_us[MODE_CPU]);
    else if (unsampled.weight_us[MODE_CPU] > 0)
        rows_append(profile->samples, &unsampled);
}
