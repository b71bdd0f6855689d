/* The command line of `stopframe top`. */
#pragma once

#include "cli/target.h"
#include "sampler.h"
#include "top_view.h"

struct top_options {
    struct target target;
    struct sampler_options sampler; /* without the pids */
    struct top_settings settings;
    uint64_t window_us;
    uint64_t interval_us;
    unsigned count; /* of refreshes; 0 for no limit */
    int limit;      /* of rows in a plain snapshot; 0 for all */
    bool batch;
    const char *output; /* or NULL */
};

/* Exits on misuse. The caller ends with target_deinit. */
void top_options_parse(struct top_options *options, int argc, char **argv);
