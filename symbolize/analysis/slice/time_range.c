#include "symbolize/analysis/slice/time_range.h"

#include "symbolize/analysis/lookups.h"
#include "symbolize/profile/profile.h"
#include "symbolize/profile/sample_rows.h"
#include "symbolize/profile/weights/account_range.h"

/* A stretch of time, from its start up to, but without, its end. */
struct span {
    uint64_t start_us;
    uint64_t end_us;
};

static bool touches(struct span span, struct span range)
{
    return span.start_us < range.end_us &&
           (span.end_us > range.start_us || span.start_us >= range.start_us);
}

/* Of an amount that is spread evenly over a span. */
static uint64_t part_before(uint64_t amount, struct span span, uint64_t time_us)
{
    if (time_us <= span.start_us)
        return 0;
    if (time_us >= span.end_us)
        return amount;
    return (unsigned __int128)amount * (time_us - span.start_us) / (span.end_us - span.start_us);
}

static uint64_t part_within(uint64_t amount, struct span span, struct span range)
{
    return part_before(amount, span, range.end_us) - part_before(amount, span, range.start_us);
}

struct clipping {
    struct profile *profile;
    struct span *ranges; /* by recording */
};

/* A range that reaches a recording's end also takes what happened at that very moment. */
static struct span clip_recording(struct profile_recording *recording, uint64_t from_us,
                                  uint64_t to_us)
{
    uint64_t start_us = recording->start.unix_time_us, whole_us = recording->duration_us;
    bool to_the_end = to_us == 0 || to_us >= whole_us;
    bool misses = from_us > 0 && from_us >= whole_us;
    recording->skipped_us = MIN(from_us, whole_us);
    recording->start.unix_time_us += recording->skipped_us;
    recording->duration_us = (to_the_end ? whole_us : to_us) - recording->skipped_us;
    return (struct span){start_us + recording->skipped_us + misses,
                         start_us + (to_the_end ? whole_us + 1 : to_us)};
}

static uint64_t clamp_time(const struct profile *profile, uint32_t recording, uint64_t time_us)
{
    const struct profile_recording *row = profile_recording(profile, recording);
    return CLAMP(time_us, row->start.unix_time_us, row->start.unix_time_us + row->duration_us);
}

static void clamp_interval(const struct profile *profile, uint32_t thread, uint64_t *time_us,
                           uint64_t *duration_us)
{
    uint32_t recording = thread_process(profile, thread)->recording;
    uint64_t end_us = clamp_time(profile, recording, *time_us + *duration_us);
    *time_us = clamp_time(profile, recording, *time_us);
    *duration_us = end_us - *time_us;
}

/* How far the clipping of one thread has come. */
struct thread_clip {
    struct account_range accounts;
    struct span running; /* without accounts */
};

/* By thread. Free it with g_free. */
static struct thread_clip *measure_accounts(const struct clipping *clipping)
{
    const struct profile *profile = clipping->profile;
    struct thread_clip *clips = g_new0(struct thread_clip, profile->threads->len);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        struct span range = clipping->ranges[thread_process(profile, thread)->recording];
        clips[thread].accounts.from_us = range.start_us;
        clips[thread].accounts.to_us = range.end_us;
    }
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct interval interval = interval_of_row(sample);
        account_range_measure(&clips[sample->thread].accounts, &interval);
    }
    return clips;
}

/* When a sample's CPU time was used: a running sample is credited with the time that led up to it.
 * running is the span of the thread's previous sample if that ran too, and else zeros. */
static struct span cpu_span(const struct profile *profile, const struct profile_sample *sample,
                            struct span own, struct span running)
{
    const struct profile_thread *thread = profile_thread(profile, sample->thread);
    if (sample->stack == PROFILE_UNSAMPLED && sample->duration_us == 0)
        return (struct span){thread->start_unix_us, thread->end_unix_us};
    return running.end_us > running.start_us ? running : own;
}

/* For a recording without accounts, as format 1 is. Such a recording must give the same figures for
 * ever, so nothing here is to be improved. `running` is the thread's own, and starts as zeros. */
static void clip_legacy_weights(const struct profile *profile, struct profile_sample *sample,
                                struct span range, struct span *running)
{
    struct span own = {sample->time_unix_us, sample->time_unix_us + sample->duration_us};
    struct span used = cpu_span(profile, sample, own, *running);
    *running = sample->state == THREAD_RUNNING ? own : (struct span){0};
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        sample->weight_us[mode] =
            part_within(sample->weight_us[mode], mode == MODE_CPU ? used : own, range);
}

static void clip_weights(const struct profile *profile, struct profile_sample *sample,
                         struct span range, struct account_range *accounts)
{
    const struct profile_thread *thread = profile_thread(profile, sample->thread);
    struct interval interval = interval_of_row(sample);
    if (sample_is_lifelong(profile, sample))
        interval.weight_us[TIME_ON_CORE] =
            part_within(interval.weight_us[TIME_ON_CORE],
                        (struct span){thread->start_unix_us, thread->end_unix_us}, range);
    else
        account_range_cut(accounts, &interval);
    set_row_interval(sample, &interval);
}

/* False if nothing of it is left. */
static bool clip_sample(const struct clipping *clipping, struct profile_sample *sample,
                        struct thread_clip *clip)
{
    const struct profile *profile = clipping->profile;
    struct span range = clipping->ranges[thread_process(profile, sample->thread)->recording];
    struct span own = {sample->time_unix_us, sample->time_unix_us + sample->duration_us};
    if (thread_has_accounts(profile, sample->thread))
        clip_weights(profile, sample, range, &clip->accounts);
    else
        clip_legacy_weights(profile, sample, range, &clip->running);
    clamp_interval(profile, sample->thread, &sample->time_unix_us, &sample->duration_us);
    return touches(own, range) || sample->weight_us[MODE_CPU] || sample->weight_us[MODE_WALL];
}

static void clip_samples(const struct clipping *clipping)
{
    struct profile *profile = clipping->profile;
    g_autofree struct thread_clip *clips = measure_accounts(clipping);
    uint32_t kept = 1;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        struct profile_sample sample = *profile_sample(profile, number);
        if (clip_sample(clipping, &sample, &clips[sample.thread]))
            *profile_sample(profile, kept++) = sample;
    }
    g_array_set_size(profile->samples, kept);
}

static void clip_holds(const struct clipping *clipping)
{
    struct profile *profile = clipping->profile;
    uint32_t kept = 1;
    for (uint32_t number = 1; number < profile->holds->len; number++) {
        struct profile_hold hold = *profile_hold(profile, number);
        struct span span = {hold.time_unix_us, hold.time_unix_us + hold.duration_us};
        if (!touches(span, clipping->ranges[thread_process(profile, hold.thread)->recording]))
            continue;
        clamp_interval(profile, hold.thread, &hold.time_unix_us, &hold.duration_us);
        *profile_hold(profile, kept++) = hold;
    }
    g_array_set_size(profile->holds, kept);
}

static void clip_lifetimes(struct profile *profile)
{
    for (uint32_t number = 1; number < profile->threads->len; number++) {
        struct profile_thread *thread = profile_thread(profile, number);
        uint32_t recording = thread_process(profile, number)->recording;
        thread->start_unix_us = clamp_time(profile, recording, thread->start_unix_us);
        thread->end_unix_us = clamp_time(profile, recording, thread->end_unix_us);
    }
    for (uint32_t number = 1; number < profile->processes->len; number++) {
        struct profile_process *process = profile_process(profile, number);
        process->start_unix_us = clamp_time(profile, process->recording, process->start_unix_us);
        process->end_unix_us = clamp_time(profile, process->recording, process->end_unix_us);
    }
}

void clip_to_range(struct profile *profile, uint64_t from_us, uint64_t to_us)
{
    g_autofree struct span *ranges = g_new0(struct span, profile->recordings->len);
    for (uint32_t number = 1; number < profile->recordings->len; number++)
        ranges[number] = clip_recording(profile_recording(profile, number), from_us, to_us);
    struct clipping clipping = {profile, ranges};
    clip_samples(&clipping);
    clip_holds(&clipping);
    clip_lifetimes(profile);
}
