/* The loop of `stopframe top`, which joins the sampler, the view and the terminal. */
#pragma once

#include "cli/top/options.h"
#include "lib/record/writer/writer.h"

/* Samples until the end, and returns the exit status. writer may be NULL. */
int watch_target(const struct top_options *options, struct recording_writer *writer);
