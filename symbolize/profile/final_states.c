#include "symbolize/profile/final_states.h"

#include "symbolize/profile/waiting.h"

static uint64_t end_of(const struct profile_sample *sample)
{
    return sample->time_unix_us + sample->duration_us;
}

/* By recording. A sample of no duration does not count: a recording that was cut off may hold only
 * a part of its last tick. */
static uint64_t *find_last_moments(const struct profile *profile)
{
    uint64_t *moments = g_new0(uint64_t, profile->recordings->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint64_t *moment = &moments[thread_process(profile, sample->thread)->recording];
        if (sample->duration_us > 0)
            *moment = MAX(*moment, end_of(sample) - 1);
    }
    return moments;
}

static uint32_t find_holder(const struct profile *profile, const struct profile_sample *sample,
                            uint64_t time_unix_us)
{
    bool has_holder = sample->cause == CAUSE_LOCK || sample->cause == CAUSE_JOIN;
    return has_holder && sample->object ? holder_at(profile, sample->object, time_unix_us) : 0;
}

struct final_state *find_final_states(const struct profile *profile)
{
    g_autofree uint64_t *moments = find_last_moments(profile);
    struct final_state *final_states = g_new0(struct final_state, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct final_state *at_end = &final_states[sample->thread];
        uint64_t moment = moments[thread_process(profile, sample->thread)->recording];
        bool was_seen = profile_stack(profile, sample->stack)->location != PROFILE_UNSAMPLED;
        if (was_seen && sample->time_unix_us <= moment && moment < end_of(sample))
            *at_end = (struct final_state){sample, moment, find_holder(profile, sample, moment),
                                           .selected = !sample->left_out};
    }
    return final_states;
}
