/* The command line of `stopframe dump`. */
#pragma once

#include "cli/file_options.h"
#include "cli/output_options.h"
#include "cli/target.h"
#include "report.h"
#include "sampler.h"

struct dump_options {
    struct target target;
    struct sampler_options sampler;
    struct report_options report;
    struct file_options files;
    struct output_options printing;
    const char *output; /* where the recording is saved, or NULL */
    bool prints;
    bool quiet;
};

/* Exits on misuse. The options must not move afterwards. */
void dump_options_parse(struct dump_options *options, int argc, char **argv);
void dump_options_deinit(struct dump_options *options);
