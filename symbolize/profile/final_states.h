/* What every thread was doing at the last moment of its recording, and who waited for whom. */
#pragma once

#include "symbolize/profile/profile.h"

struct final_state {
    /* NULL if the thread did not live then, or had not been seen. */
    const struct profile_sample *sample;
    uint64_t time_unix_us; /* the moment */
    uint32_t holder; /* the thread that holds the lock it waits for, or that it joins; else 0 */
    bool selected;   /* the slice has it */
};

/* By thread, to be freed with g_free. */
struct final_state *find_final_states(const struct profile *profile);

/* False for what stands in for a stack: "[truncated]" alone, or a slice's group. */
static inline bool stack_has_code(const struct profile *profile, uint32_t stack)
{
    const struct profile_location *location = stack_location(profile, stack);
    return stack &&
           !profile_function(profile, profile_frame(profile, location->first_frame)->function)
                ->is_label;
}

static inline const struct profile_process *thread_process(const struct profile *profile,
                                                           uint32_t thread)
{
    return profile_process(profile, profile_thread(profile, thread)->process);
}

/* Whether a core file says that it took the signal. */
static inline bool thread_took_signal(const struct profile *profile, uint32_t thread)
{
    const struct record_core_file *core =
        process_core_file(profile, thread_process(profile, thread));
    return core->signal && core->tid == profile_thread(profile, thread)->tid;
}
