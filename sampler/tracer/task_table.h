/* The processes and threads being sampled. Every change is announced through the outbox. */
#pragma once

#include "sampler/tracer/accounts.h"
#include "sampler/tracer/plan.h"
#include "sampler/tracer/preemption.h"
#include "sampler/tracer/sanitizer.h"

/* Each stage of a tick has its own part of a thread's state, which the others only read. */

enum {
    /* An exiting thread, or one that another profiler holds for a moment, refuses only briefly. */
    REFUSALS_FORGIVEN = 2
};

/* thread_poll.c: what procfs last showed. */
struct thread_poll {
    struct task_clock clock;
    enum thread_state state;
    int core;
    bool real_time;
    uint64_t moved_tick; /* at which it was last found to have run; 0 until it is polled */
    bool has_moved;      /* since it was found */
    bool is_unsure;      /* of its state, so the next poll looks even if the clock stands */
    unsigned claims;     /* of its handle */
    struct last_sleep last_sleep;
    int64_t backoff_end_ns;       /* 0 unless it has ever been seen blocked in a large write */
    int64_t backoff_balance;      /* user_surplus at that time */
    bool wants_stop;              /* although it sleeps */
    struct task_call opaque_site; /* where its stack needs more registers than procfs gives */
    uint64_t switches_tick;       /* at which these two were read: */
    struct task_switches switches;
    bool on_core;
};

/* choose.c: what was planned for it. */
struct thread_choice {
    struct thread_handle *handle; /* NULL while it is dormant */
    bool is_candidate;
    uint64_t turn_tick; /* of its last turn for a stop while it is queued */
    enum spare_reason logged_reason;
};

/* stop_results.c: what its stops have shown. */
struct thread_stops {
    int64_t tick_ns;          /* of its last sample by a stopper */
    int64_t discarded_ns;     /* the tick of the last that came to nothing */
    int64_t released_ns;      /* about when it was last stopped */
    int64_t transfer_ns;      /* when it last had to finish a transfer; 0 if never */
    unsigned restarts;        /* as in struct thread_history */
    int64_t backoff_end_ns;   /* 0 unless a stop has ever cut short its call on a stream */
    unsigned backoff_repeats; /* as for policy_backoff_ns */
    bool met_leak_check, met_avoided_call, met_running_child;
    bool is_completing;
    struct system_call completed_call;
    unsigned refusals; /* of a seize, in a row */
};

/* samples.c: its latest sample, and the totals of all. */
struct thread_sample {
    bool stands; /* there is no need for another until the thread moves */
    bool exists;
    enum thread_state state;
    bool has_stack;
    bool has_worked; /* any of its samples has had a stack, and found it runnable */
    struct lost_ticks lost_ticks;
    unsigned outside_calls; /* so many in a row */
    bool was_in_call;       /* ever */
    GArray *deferred;       /* struct deferred_ticks; NULL until a call is avoided */
};

/* children.c */
struct thread_children {
    pid_t newest;     /* the last in its list */
    int64_t found_ns; /* when that changed; 0 if never */
    uint64_t listed_tick;
};

/* locks.c */
struct thread_locks {
    struct watched_lock *awaited; /* that it sleeps on now, or NULL */
    uint64_t holding_tick;        /* at which it was found to hold a lock that others wait for */
};

struct thread {
    struct process *process;
    struct task task;
    uint64_t number;
    pid_t own_id; /* its id in its own PID namespace */
    char name[TASK_NAME_BYTES];
    bool ended; /* it stays in its process's array until the next sweep */

    struct thread_poll poll;
    struct thread_choice choice;
    struct thread_stops stops;
    struct stack_hints stack;
    struct thread_sample sample;
    struct thread_accounts accounts;
    struct thread_children children;
    struct thread_locks locks;
};

/* The later of its two kinds of back-off; 0 if it has had neither. */
static inline int64_t thread_backoff_end_ns(const struct thread *thread)
{
    return MAX(thread->poll.backoff_end_ns, thread->stops.backoff_end_ns);
}

/* scan.c */
struct process_scan {
    int64_t unexplained_ns;      /* its clock less those of its threads, when all were last read */
    int64_t backoff_end_ns;      /* until then only its active threads are polled, */
    unsigned active_threads;     /* which come first in the array */
    bool moved_in_backoff;       /* and so may have made threads */
    int64_t busy_backoff_end_ns; /* until then its many busy threads are not polled */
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
    struct task_directory *directory;        /* a GRcBox */
    const struct architecture *architecture; /* NULL if unknown or not supported */
    struct image_layout image;
    uint64_t virtual_bytes;
    uint64_t code_version; /* it changes when the mappings are known to have */
    enum sanitizer sanitizer;
    bool switches_stacks;
    bool exec_seen; /* its program began during the recording, at this reading of its clock: */
    uint64_t exec_cpu_ns;
    GPtrArray *threads;
    unsigned live_threads;
    GHashTable *threads_by_own_id; /* NULL unless it is in a PID namespace below ours */
    bool listed;
    bool counts_from_birth; /* what is found from now on was born during the recording */
    bool has_exited;
    bool ended; /* it stays in the table until the next sweep */

    struct process_scan scan;
    struct process_accounts accounts;
    struct module_check modules;
    GHashTable *locks;      /* NULL until one is waited for */
    uint64_t children_tick; /* at which its children were last listed */
    uint64_t moved_tick;    /* at which any of its threads, seen or not, had last run */
};

struct task_table {
    struct outbox *outbox;
    bool follows_children;
    GPtrArray *processes; /* task_table_account may reorder them */
    GHashTable *by_pid;   /* these two hold those that have not ended */
    GHashTable *threads;  /* by tid */
    uint64_t process_count;
    uint64_t thread_count;
    uint64_t ticks;
    int64_t tick_ns; /* of the last */
    struct sample_totals sample_totals;
    struct preemption_check preemption;
    unsigned live_targets;
    bool lacked_descriptors; /* for a process, which was left out */
    pid_t command_pid;       /* 0 unless one was launched */
    int command_status;      /* once it is reaped; else -1 */
};

void task_table_init(struct task_table *table, struct outbox *outbox, bool follows_children);

/* NULL for a process that is known, gone, or one too many. */
struct process *task_table_add_process(struct task_table *table, pid_t pid, bool newborn,
                                       bool is_target);

/* Lists the ids of a process's threads, if there may be new ones, for the sake of the next. */
void task_table_list_threads(struct task_table *table, struct process *process,
                             void (*visit)(void *context, pid_t tid), void *context);

/* NULL for a thread that is known, gone, or the kernel's. */
struct thread *task_table_add_thread(struct task_table *table, struct process *process, pid_t tid);

/* NULL for a stranger. */
struct thread *task_table_find_thread(const struct task_table *table, pid_t tid);
struct process *task_table_find_process(const struct task_table *table, pid_t pid);

/* The thread that a process would mean by an id. */
struct thread *task_table_find_by_own_id(const struct task_table *table,
                                         const struct process *process, pid_t id);

/* Takes note of a new name, or a new program. */
void task_table_update(struct task_table *table, struct thread *thread,
                       const struct task_stat *stat);

/* What a copy of the thread's stack needs to know, with the modules brought up to date. */
struct program_hints task_table_program(const struct thread *thread);

/* Reports each process's CPU time, and ends those that have exited. */
void task_table_account(struct task_table *table);

/* The same, but it goes by the last scan where reading a clock is costly. */
void task_table_account_cheaply(struct task_table *table);

void task_table_end_thread(struct task_table *table, struct thread *thread);

/* For a zombie, if possible before it is reaped, while its clocks can be read. */
void task_table_note_exit(struct task_table *table, pid_t tid, int exit_status);

/* Reports the CPU time that is still open, as the recording ends. */
void task_table_close(struct task_table *table);

/* Frees the threads and the processes that have ended. */
void task_table_sweep(struct task_table *table);
