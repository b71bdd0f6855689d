#include "symbolize/profile/legacy_weights.h"

#include "lib/base/row_index.h"
#include "symbolize/profile/moment.h"

static struct profile_recording *recording_of(const struct legacy_weights *weights)
{
    return profile_recording(weights->profile,
                             thread_process(weights->profile, weights->thread)->recording);
}

static void close_sample(struct profile_sample *sample, uint64_t end_unix_us, uint64_t core_wait_us)
{
    uint64_t wall_us = end_unix_us - sample->time_unix_us;
    sample->duration_us = sample->weight_us[MODE_WALL] = wall_us;
    sample->weight_us[MODE_WAIT] =
        sample->state == THREAD_RUNNING ? MIN(core_wait_us, wall_us) : wall_us;
}

static void add_unsampled(struct profile *profile, uint32_t thread, uint64_t cpu_us)
{
    struct profile_sample row = {
        .time_unix_us = profile_thread(profile, thread)->end_unix_us,
        .weight_us[MODE_CPU] = cpu_us,
        .thread = thread,
        .stack = PROFILE_UNSAMPLED,
        .state = THREAD_RUNNING,
    };
    rows_append(profile->samples, &row);
}

static void credit(void *context, uint32_t number, uint64_t cpu_us)
{
    const struct legacy_weights *weights = context;
    if (!number) {
        add_unsampled(weights->profile, weights->thread, cpu_us);
        return;
    }
    struct profile_sample *sample = profile_sample(weights->profile, number);
    sample->weight_us[MODE_CPU] += cpu_us;
    recording_of(weights)->calls_us += sample->call ? cpu_us : 0;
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
    if (weights->last_sample) {
        split_off_wakeup(weights, row->time_unix_us, sample->core_wait_us);
        close_sample(profile_sample(profile, weights->last_sample), row->time_unix_us,
                     sample->state == THREAD_RUNNING ? sample->core_wait_us : 0);
    }
    weights->last_sample = rows_append(profile->samples, row);
    cpu_spreader_add(&weights->cpu, sample, row->time_unix_us, weights->last_sample,
                     (struct cpu_creditor){credit, weights});
}

void legacy_weights_end(struct legacy_weights *weights, uint64_t cpu_us)
{
    struct profile *profile = weights->profile;
    if (weights->last_sample)
        close_sample(profile_sample(profile, weights->last_sample),
                     profile_thread(profile, weights->thread)->end_unix_us, 0);
    cpu_spreader_settle(&weights->cpu, cpu_us, (struct cpu_creditor){credit, weights});
    cpu_spreader_clear(&weights->cpu);
}
