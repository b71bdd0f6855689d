/* Keeps the table's processes the same as those of a control group, as they come and go. */
#pragma once

#include "sampler/tracer/tasks/task_table.h"
#include "sampler_options.h"

struct group {
    const struct control_group *cgroup; /* NULL if the targets were chosen in another way */
    pid_t recorder;
    pid_t left_out;
    GHashTable *ignored; /* the pids in the last listing that will never be sampled */
    bool was_listed;
    uint64_t listed_ticks; /* when, as procfs counts from boot */
    int64_t next_listing_ns;
    unsigned most_hidden; /* in any listing */
};

void group_init(struct group *group, const struct sampler_options *options);

/* Adds the processes that have joined, and ends those that have left. A small group is listed at
 * every tick, and a large one less often, to bound the cost. */
void group_begin_tick(struct group *group, struct task_table *table);

/* Adds a new child of a process in the table, if it is in the group too. */
void group_add_child(struct group *group, struct task_table *table, pid_t parent_pid, pid_t pid);
