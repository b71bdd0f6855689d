/* The options that choose running processes: -p and -n. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <stdbool.h>

struct target {
    GArray *pids; /* pid_t; the caller creates and frees it */
    const char *name;
};

/* A child parser, whose input is a struct target. */
extern const struct argp target_parser;

bool target_is_given(const struct target *target);

/* Turns a name into a pid. False, after telling the user why, unless exactly one process matches.
 */
bool target_resolve(struct target *target);
