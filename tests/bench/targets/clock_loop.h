/* What each thread of clock_loop publishes, in an array in a file. */
#pragma once

#include <stdint.h>

#define COUNTERS_FILE "counters"

enum {
    MAX_CLOCK_THREADS = 256
};

struct clock_counters {
    _Alignas(128) volatile int64_t worked_ns; /* between readings with no gap */
    volatile int64_t lost_ns;                 /* in gaps that had a context switch */
};
