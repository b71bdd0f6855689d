/* The options that say how to sample. Each is a child parser, whose input is a struct
 * sampler_options. */
#pragma once

#include <argp.h>

/* --no-repair and --spare-main-thread. */
extern const struct argp caution_parser;

/* Those, and -d, -F and --max-overhead with their defaults, for sampling that goes on. */
extern const struct argp sampling_parser;
