/* The time of places that are finer than functions: lines and instructions. Time in the kernel
 * is self time of the place that entered it. */
#pragma once

#include "symbolize/profile/profile.h"

struct place_time {
    uint64_t self_us;  /* of samples whose last location has no deeper place */
    uint64_t total_us; /* a sample counts once, however often the place is on its stack */
    uint32_t callee;   /* the function in the heaviest call that was made here, or 0 */
    bool other_callees;
    uint64_t callee_us;
};

/* frame_places gives each of the profile's frames a place below place_count, or 0 for none. The
 * result goes by place. Free it with g_free. Fails beyond limit_caller_steps. */
struct place_time *place_times(const struct profile *profile, enum time_mode mode,
                               const uint32_t *frame_places, uint32_t place_count, GError **error);

struct line_time {
    struct profile_frame line; /* line 0 has the code of a function whose line is not known */
    struct place_time time;
};

/* Of struct line_time, in no order: the lines that have time, of one function or for 0 of all. In
 * one function, the self time of a line includes the calls that are inlined in it. */
GArray *line_times(const struct profile *profile, enum time_mode mode, uint32_t function,
                   GError **error);

/* The same for the innermost lines from which a function of the kernel was reached, with the time
 * in it. */
GArray *entry_line_times(const struct profile *profile, enum time_mode mode, uint32_t function);
