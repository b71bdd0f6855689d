#include "symbolize/analysis/slice/legacy_range.h"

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

void clip_legacy_weights(const struct profile *profile, struct profile_sample *sample,
                         struct span range, struct span *running)
{
    struct span own = {sample->time_unix_us, sample->time_unix_us + sample->duration_us};
    struct span used = cpu_span(profile, sample, own, *running);
    *running = sample->state == THREAD_RUNNING ? own : (struct span){0};
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        sample->weight_us[mode] =
            part_within(sample->weight_us[mode], mode == MODE_CPU ? used : own, range);
}
