/* Finds the descendants of the processes being sampled. */
#pragma once

#include "sampler/tracer/roster.h"

struct kin {
    pid_t recorder;
    int load_file; /* /proc/loadavg, which ends with the last id given out */
    int64_t last_id;
    uint64_t last_birth_tick; /* in which that had changed */
};

void kin_init(struct kin *kin);

/* Adds the orphans that the tracer has inherited. */
void kin_begin_tick(struct kin *kin, struct roster *roster);

/* Appends the new children of a process that has just been surveyed to the roster. */
void kin_discover(const struct kin *kin, struct roster *roster, struct process *process,
                  bool has_run);

/* The pids of all that descend from the targets now, followed or not. */
GArray *kin_list_descendants(const struct roster *roster);

/* Those of them that still live. */
void kin_find_survivors(const GArray *descendants, struct survivors *survivors);
