/* How much time each thread has. */
#pragma once

#include "symbolize/views/views.h"

struct thread_time {
    uint32_t thread;
    uint64_t selected_us;
    uint64_t mode_us[MODE_LIMIT];
    uint32_t hottest_function; /* by self time; 0 where nothing is selected */
    uint64_t hottest_us;
};

/* Of struct thread_time: every thread in the slice, by falling selected time. */
GArray *thread_times(const struct view_request *request);

/* A table of the first `count` of them. */
void add_thread_table(const struct view_request *request, const GArray *ranking, unsigned count);
