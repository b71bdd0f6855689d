/* The options that choose a part of a profile. */
#pragma once

#include <argp.h>

#include "slice.h"

/* A child parser, whose input is a struct slice. It takes the keys from 768 to 799, and no letters.
 * Pass the result to profile_slice. */
extern const struct argp slice_options_parser;

void slice_options_deinit(struct slice *slice);
