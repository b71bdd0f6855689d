#include "symbolize/slice/time_range.h"

/* From its start up to, but without, its end. */
struct span {
    uint64_t start_us;
    uint64_t end_us;
};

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

static uint32_t recording_of(const struct profile *profile, uint32_t thread)
{
    return profile_process(profile, profile_thread(profile, thread)->process)->recording;
}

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

static uint64_t clamp_time(const struct profile *profile, uint32_t recording, uint64_t time_us)
{
    const struct profile_recording *row = profile_recording(profile, recording);
    return CLAMP(time_us, row->start.unix_time_us, row->start.unix_time_us + row->duration_us);
}

static void clamp_interval(const struct profile *profile, uint32_t thread, uint64_t *time_us,
                           uint64_t *duration_us)
{
    uint32_t recording = recording_of(profile, thread);
    uint64_t end_us = clamp_time(profile, recording, *time_us + *duration_us);
    *time_us = clamp_time(profile, recording, *time_us);
    *duration_us = end_us - *time_us;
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

/* False if nothing of it is left. */
static bool clip_sample(const struct clipping *clipping, struct profile_sample *sample,
                        struct span *running)
{
    const struct profile *profile = clipping->profile;
    struct span range = clipping->ranges[recording_of(profile, sample->thread)];
    struct span own = {sample->time_unix_us, sample->time_unix_us + sample->duration_us};
    struct span used = cpu_span(profile, sample, own, *running);
    *running = sample->state == THREAD_RUNNING ? own : (struct span){0};
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        sample->weight_us[mode] =
            part_within(sample->weight_us[mode], mode == MODE_CPU ? used : own, range);
    clamp_interval(profile, sample->thread, &sample->time_unix_us, &sample->duration_us);
    return touches(own, range) || sample->weight_us[MODE_CPU] > 0;
}

static void clip_samples(const struct clipping *clipping)
{
    struct profile *profile = clipping->profile;
    g_autofree struct span *running = g_new0(struct span, profile->threads->len);
    uint32_t kept = 1;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        struct profile_sample sample = *profile_sample(profile, number);
        if (clip_sample(clipping, &sample, &running[sample.thread]))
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
        if (!touches(span, clipping->ranges[recording_of(profile, hold.thread)]))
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
        uint32_t recording = recording_of(profile, number);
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
