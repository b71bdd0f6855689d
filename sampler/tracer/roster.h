/* The processes and threads being sampled. Every change is announced through the outbox. */
#pragma once

#include "sampler/procfs/task.h"
#include "sampler/tracer/calls.h"
#include "sampler/tracer/ledger.h"
#include "sampler/tracer/outbox.h"

enum {
    SLEEP_SITE_COUNT = 8
};

struct thread {
    struct process *process;
    struct task task;
    uint64_t number;
    pid_t own_id; /* its id in its own PID namespace */
    char name[TASK_NAME_BYTES];
    bool ended; /* it stays in its process's array until the next sweep */

    struct task_clock clock;    /* as last read */
    struct task_clock reported; /* as far as its samples account for it */
    int64_t reported_at_ns;
    int64_t untaken_user_ns; /* gained since its last sample */
    bool user_ticks_stale;   /* time was skipped, so the next gain does not count */
    uint64_t user_ticks;     /* as last read */
    enum thread_state state; /* as last read */
    int core;
    bool at_rest; /* it was off its core at its last sample, which holds until the clock moves */
    int64_t surveyed_ns;
    unsigned still_looks; /* in a row, that found it at rest */
    bool has_moved;       /* since it was found */
    bool may_have_forked; /* it has run since its children were last listed */

    /* Where it was lately seen asleep, and in which call the last time. */
    uint64_t sleep_sites[SLEEP_SITE_COUNT];
    unsigned next_sleep_site;
    struct system_call sleep_call;
    struct watched_lock *lock; /* that it sleeps on now, or NULL */
    uint64_t locks_read_tick;  /* in which locks were last read while it was stopped */

    uint64_t thread_pointer; /* 0 until a stop has shown it */
    struct stack_bounds bounds;
    uint64_t rehearsal_sp; /* of its last stop, if that copy was a small one; else 0 */
    /* A sleeper whose frame pointer cannot be inferred gets one stop, and its registers are kept.
     */
    bool needs_registers;
    uint64_t register_site;
    struct registers learned_registers;

    bool seized;
    bool is_apart;        /* from the tracer in this stop, as placement_is_apart tells */
    int64_t disturbed_ns; /* when it was last asked to stop */
    int64_t displaced_ns; /* how long the tracer had been on its core by then */
    int64_t released_ns;  /* when its release began */
    unsigned refusals;    /* of a seize, in a row */
    struct walk_thread *walk;

    bool slept_at_last_sample;
    struct completion *completion; /* while it is finishing a transfer */
    int64_t transfer_seen_ns;      /* when it last had to; 0 if never */
    const char *spared_for;        /* the reason last logged */
};

struct process {
    uint64_t number;
    pid_t pid;
    pid_t parent_pid;       /* as last read */
    uint64_t parent_number; /* when it was found */
    unsigned generation;    /* how many ancestors it had then */
    bool is_target;         /* and not only a descendant of one */
    bool is_fork;           /* that has not called exec */
    int64_t found_ns;
    struct task_directory directory;
    const struct architecture *architecture; /* NULL if unknown or not supported */
    struct image_layout image;
    uint64_t virtual_bytes;
    enum {
        SANITIZER_UNKNOWN,
        SANITIZER_ABSENT,
        SANITIZER_PRESENT
    } sanitizer;
    bool exec_seen; /* its program began during the recording, at this reading of its clock: */
    uint64_t exec_cpu_ns;
    GPtrArray *threads;
    unsigned live_threads;
    GHashTable *threads_by_own_id; /* NULL unless it is in a PID namespace below ours */
    GHashTable *locks;             /* NULL until one is waited for */
    struct ledger ledger;
    bool may_have_forked;    /* any of its threads, seen or not */
    int64_t unexplained_ns;  /* its clock less those of its threads, when all were last read */
    int64_t respite_end_ns;  /* until then only its active threads are surveyed, */
    unsigned active_threads; /* which come first in the array */
    bool moved_in_respite;   /* and so may have made threads */
    bool listed;
    bool counts_from_birth; /* what is found from now on was born during the recording */
    bool has_exited;
    bool ended; /* it stays in the roster until the next sweep */
    struct walk_space *walk;
    struct witness *witness;
    bool switches_stacks;
};

struct roster {
    struct outbox *outbox;
    bool follows_children;
    GPtrArray *processes; /* roster_account may reorder them */
    GHashTable *by_pid;   /* these two hold those that have not ended */
    GHashTable *threads;  /* by tid */
    uint64_t process_count;
    uint64_t thread_count;
    uint64_t ticks;
    unsigned live_targets;
    bool lacked_descriptors; /* for a process, which was left out */
    pid_t command_pid;       /* 0 unless one was launched */
    int command_status;      /* once it is reaped; else -1 */
};

void roster_init(struct roster *roster, struct outbox *outbox, bool follows_children);

/* NULL for a process that is known, gone, or one too many. */
struct process *roster_add_process(struct roster *roster, pid_t pid, bool newborn, bool is_target);

/* Appends threads that have appeared to the process's array. */
void roster_discover(struct roster *roster, struct process *process);

/* NULL for a stranger. */
struct thread *roster_find_thread(const struct roster *roster, pid_t tid);
struct process *roster_find_process(const struct roster *roster, pid_t pid);

/* The thread that a process would mean by an id. */
struct thread *roster_find_by_own_id(const struct roster *roster, const struct process *process,
                                     pid_t id);

/* Takes note of a new name, or a new program. */
void roster_update(struct roster *roster, struct thread *thread, const struct task_stat *stat);

/* Reports each process's CPU time, and ends those that have exited. */
void roster_account(struct roster *roster);

void roster_end_thread(struct roster *roster, struct thread *thread);
void roster_end_process(struct roster *roster, struct process *process);

/* Reports the CPU time that is still open, as the recording ends. */
void roster_close(struct roster *roster);

/* Frees the threads and the processes that have ended. */
void roster_sweep(struct roster *roster);

/* How long ago its last sample was, if that found it asleep in this very call. Else 0. */
int64_t thread_time_asleep_in(const struct thread *thread, const struct system_call *call);
