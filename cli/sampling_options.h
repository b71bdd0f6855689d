/* The options that say how to sample. */
#pragma once

#include "cli/command_line.h"
#include "sampler.h"

/* --no-repair and --spare-main-thread. */
void add_caution_options(struct command_line *line, struct sampler_options *options);

/* Those, and -d, -F and --max-overhead with their defaults, for sampling that goes on. */
void add_sampling_options(struct command_line *line, struct sampler_options *options);
