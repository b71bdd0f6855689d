/* The processes and threads being sampled: who is there, and how much CPU time each has used.
 * Every change is announced through the outbox. */
#pragma once

#include "sampler/procfs/task.h"
#include "sampler/tracer/calls.h"
#include "sampler/tracer/outbox.h"

enum {
    SLEEP_SITE_COUNT = 8
};

struct thread {
    struct process *process;
    struct task task;
    uint64_t number;
    char name[TASK_NAME_BYTES];
    bool ended; /* it stays in its process's array until the next sweep */

    struct task_clock clock;    /* as last read */
    struct task_clock reported; /* as far as its samples account for it */
    int64_t reported_at_ns;
    enum thread_state state; /* as last read */
    int core;
    bool at_rest; /* its last sample found it asleep, and holds until the clock moves */
    int64_t surveyed_ns;

    /* Where it was lately seen asleep, and in which call the last time. */
    uint64_t sleep_sites[SLEEP_SITE_COUNT];
    unsigned next_sleep_site;
    struct system_call sleep_call;

    uint64_t thread_pointer; /* 0 until a stop has shown it */
    unsigned copy_growth;    /* times its stack proved too deep for the copy */
    /* A sleeper whose frame pointer cannot be inferred gets one stop, and the value is kept. */
    bool needs_registers;
    uint64_t register_site;
    uint64_t frame_pointer;

    bool seized;
    int64_t disturbed_ns;
    unsigned refusals; /* of a seize, in a row */
    struct walk_thread *walk;
};

struct process {
    uint64_t number;
    pid_t pid;
    struct task_directory directory;
    const struct architecture *architecture; /* NULL if unknown or not supported */
    struct image_layout image;
    GPtrArray *threads;
    unsigned listed_count; /* of tasks at the last listing; 0 if one has ended since */
    clockid_t cpu_clock;
    int64_t reported_cpu_ns;
    bool listed;
    bool counts_from_birth; /* what is found from now on was born during the recording */
    bool ended;
    int exit_status; /* of a child, once it is reaped; else -1 */
    struct walk_space *walk;
};

struct roster {
    struct outbox *outbox;
    GPtrArray *processes;
    GHashTable *threads; /* by tid, those that have not ended */
    uint64_t thread_count;
    unsigned live_processes;
};

void roster_init(struct roster *roster, struct outbox *outbox);

/* Does nothing for a process that is known, or gone. */
void roster_add_process(struct roster *roster, pid_t pid, bool newborn);

/* Appends threads that have appeared to the process's array. */
void roster_discover(struct roster *roster, struct process *process);

/* NULL for a stranger. */
struct thread *roster_find_thread(const struct roster *roster, pid_t tid);
struct process *roster_find_process(const struct roster *roster, pid_t pid);

/* Takes note of a new name, or a new program. */
void roster_update(struct roster *roster, struct thread *thread, const struct task_stat *stat);

/* Reports each process's CPU time, and ends those that have exited. */
void roster_account(struct roster *roster);

void roster_end_thread(struct roster *roster, struct thread *thread);
void roster_end_process(struct roster *roster, struct process *process);

/* Reports the CPU time that is still open, as the recording ends. */
void roster_close(struct roster *roster);

/* Frees the threads that have ended. */
void roster_sweep(struct process *process);

/* Moves the time that the thread's clock has gained into a sample. */
void thread_take_time(struct thread *thread, struct record_sample *sample);
