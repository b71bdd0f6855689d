/* The command line of `stopframe dump`. */
#pragma once

#include "cli/report_arguments.h"
#include "cli/target.h"

struct dump_options {
    struct target target;
    struct sampler_options sampler;
    struct report_arguments printing;
    const char *output; /* where the recording is saved, or NULL */
    bool prints;
    bool quiet;
};

/* Exits on misuse. The options must not move afterwards. */
void dump_options_parse(struct dump_options *options, int argc, char **argv);
void dump_options_deinit(struct dump_options *options);
