/* The samples of a recording that found a thread on a core, and have its stack. */
#pragma once

#include <stdint.h>

struct running_samples {
    uint64_t count;
    uint64_t is_remote;
    uint64_t in_first_second;
    int64_t first_unix_us; /* 0 if there is none */
    double per_second;
};

struct running_samples read_running_samples(const char *path);
