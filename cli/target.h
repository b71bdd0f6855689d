/* The options that choose running processes: -p, -n and --cgroup. */
#pragma once

#include "cli/command_line.h"
#include "sampler.h"

#define TARGET_USAGE "-p PID[,PID...]\n-n NAME\n--cgroup GROUP"

#define HIDDEN_PROCESSES_CAUSE                                                                     \
    "they are in another PID namespace, or /proc is mounted with hidepid; run stopframe on the "   \
    "host, as root"

/* Starts zeroed. */
struct target {
    GArray *pids; /* of pid_t */
    const char *name;
    const char *cgroup;
    GPtrArray *groups; /* that it stands for, once it is resolved */
    bool can_take_all; /* the command has that option */
    bool all;
    bool wait;
    bool no_children;
};

/* Adds -p and -n. The caller ends with target_deinit. */
void target_add_options(struct target *target, struct command_line *line);

/* The same with --cgroup, --all, --wait and --no-children, for the commands that sample. */
void target_add_sampling_options(struct target *target, struct command_line *line);

void target_deinit(struct target *target);

/* After the parsing: whether the options name a target. Exits if they contradict each other. */
bool target_check_options(const struct target *target);

/* Turns a name or a group into pids. False, after telling the user why, if none or too many match.
 */
bool target_resolve(struct target *target);

/* The same, and hands the result to the sampler's options. */
bool target_choose(struct target *target, struct sampler_options *options);
