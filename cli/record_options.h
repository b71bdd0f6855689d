/* The command line of `stopframe record`. */
#pragma once

#include "cli/on_rotate/runner.h"
#include "cli/target.h"
#include "lib/record/rotation/store.h"
#include "sampler.h"

struct record_options {
    struct target target;
    struct sampler_options sampler; /* without the pids and the signal mask */
    const char *output;
    const char *output_pattern; /* the same before %r and the like are filled in */
    struct store_options store; /* without the path */
    struct on_rotate_options on_rotate;
    const char *log_path;
    unsigned verbosity;
    bool quiet;
};

/* Exits on misuse. The caller ends with record_options_deinit. */
void record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_deinit(struct record_options *options);
