#include "symbolize/analysis/waits/overlap.h"

#include "symbolize/profile/waiting.h"

void overlap_init(struct overlap *overlap, const struct profile *profile)
{
    *overlap = (struct overlap){
        .profile = profile,
        .samples = g_new(uint32_t, profile->samples->len),
        .starts = g_new0(uint32_t, profile->threads->len + 1),
    };
    for (uint32_t number = 1; number < profile->samples->len; number++)
        overlap->starts[profile_sample(profile, number)->thread] +=
            profile_sample(profile, number)->duration_us > 0;
    for (uint32_t thread = 1; thread <= profile->threads->len; thread++)
        overlap->starts[thread] += overlap->starts[thread - 1];
    for (uint32_t number = profile->samples->len - 1; number > 0; number--)
        if (profile_sample(profile, number)->duration_us > 0)
            overlap->samples[--overlap->starts[profile_sample(profile, number)->thread]] = number;
}

void overlap_deinit(struct overlap *overlap)
{
    g_free(overlap->samples);
    g_free(overlap->starts);
}

/* The thread's first sample that ends after a time, or NULL. */
static const struct profile_sample *sample_from(const struct overlap *overlap, uint32_t thread,
                                                uint64_t time_us)
{
    uint32_t low = overlap->starts[thread], high = overlap->starts[thread + 1];
    const struct profile_sample *found = NULL;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        const struct profile_sample *sample =
            profile_sample(overlap->profile, overlap->samples[middle]);
        if (sample->time_unix_us + sample->duration_us > time_us) {
            found = sample;
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return found;
}

struct hold_part overlap_part(const struct overlap *overlap, uint32_t object, uint64_t from_us,
                              uint64_t to_us)
{
    const struct profile *profile = overlap->profile;
    uint32_t row = hold_before(profile, object, from_us);
    const struct profile_hold *hold = profile_hold(profile, row);
    if (hold->object != object || from_us >= hold->time_unix_us + hold->duration_us) {
        bool is_held_later = row + 1 < profile->holds->len && hold[1].object == object;
        return (struct hold_part){.end_us =
                                      is_held_later ? MIN(to_us, hold[1].time_unix_us) : to_us};
    }
    to_us = MIN(to_us, hold->time_unix_us + hold->duration_us);
    const struct profile_sample *sample = sample_from(overlap, hold->thread, from_us);
    if (!sample || sample->time_unix_us > from_us)
        return (struct hold_part){hold->thread, NULL,
                                  sample ? MIN(to_us, sample->time_unix_us) : to_us};
    return (struct hold_part){hold->thread, sample,
                              MIN(to_us, sample->time_unix_us + sample->duration_us)};
}
