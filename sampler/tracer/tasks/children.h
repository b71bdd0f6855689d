/* Finds the descendants of the processes being sampled. */
#pragma once

#include "sampler/tracer/tasks/group.h"

struct children {
    struct group *group; /* with a control group, only its own processes are followed */
    pid_t recorder;
    int load_file; /* /proc/loadavg, which ends with the last id given out */
    bool is_faked;
    int64_t last_id;
    uint64_t last_birth_tick; /* the tick at which that id last changed */
    pid_t highest_listed;     /* of all children so far, and the same when the tick began: */
    pid_t highest_before_tick;
};

void children_init(struct children *children, struct group *group);

/* Adds the orphans that the tracer has inherited. */
void children_begin_tick(struct children *children, struct task_table *table);

/* Appends the new children of a process that has just been scanned to the table. */
void children_discover(struct children *children, struct task_table *table,
                       struct process *process);

/* The pids of all that descend from the targets now, followed or not. */
GArray *children_list_descendants(const struct task_table *table);

/* Those of them that still live. */
void children_find_survivors(const GArray *descendants, struct survivors *survivors);

/* The kernel aims a child's SIGCHLD at the thread that forked it. If that thread is traced just
 * then, the signal wakes another thread, even if it is ignored. So a thread that has siblings and
 * has lately forked is not stopped while one of its newest children runs. The main thread calls the
 * first function, and a stopper the second. */
bool children_may_signal_soon(const struct thread *thread, int64_t now_ns);
bool children_are_running(pid_t pid, pid_t tid);
