/* The options that choose running processes: -p and -n. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <stdbool.h>

#include "sampler.h"

struct target {
    GArray *pids; /* pid_t; the caller creates it */
    const char *name;
    bool can_take_all; /* the command has that option */
    bool all;
    bool wait;
    bool no_children;
};

/* A child parser, whose input is a struct target. */
extern const struct argp target_parser;

/* The same with --all, --wait and --no-children, for the commands that sample. */
extern const struct argp sampling_target_parser;

void target_deinit(struct target *target);

bool target_is_given(const struct target *target);

/* Turns a name into pids. False, after telling the user why, if none or too many match. */
bool target_resolve(struct target *target);

/* The same, and hands the result to the sampler's options. */
bool target_choose(struct target *target, struct sampler_options *options);
