/* What the tracer's main thread knows of a thread and of a process. Each stage of a tick writes its
 * own part, and only reads the others. The comment on a part names the file that writes it. */
#pragma once

#include <limits.h>
#include <time.h>

#include "sampler/target/procfs/program.h"
#include "sampler/tracer/account/lost_ticks.h"
#include "sampler/tracer/plan/plan.h"
#include "sampler/unwind/runtimes/script_locks.h"

enum {
    /* So many refused seizes in a row are ignored. An exiting thread, or one that another profiler
     * holds for a moment, refuses only briefly. */
    IGNORED_REFUSALS = 2,
    UNKNOWN_SLEEPS = -1,
};

/* thread_poll.c, sleeper.c and poller.c: what procfs last showed. */
struct thread_poll {
    struct task_clock clock;
    enum thread_state state;
    int core;
    bool real_time;
    uint64_t moved_tick; /* at which it was last found to have run; 0 until it is polled */
    bool has_moved;      /* since it was found */
    bool is_unsure;  /* of its state, so the next poll reads it even if the clock is unchanged */
    unsigned claims; /* of its handle */
    struct last_sleep last_sleep;
    int64_t backoff_end_ns;  /* 0 unless it has ever been seen blocked in a large write */
    int64_t backoff_balance; /* user_surplus at that time */
    bool wants_stop;         /* although it sleeps */
    struct task_call
        needs_registers_at; /* where its stack needs more registers than procfs gives */
    uint64_t switches_tick; /* at which these two were read: */
    struct task_switches switches;
    bool on_core;
};

/* choose.c: what was planned for it. */
struct thread_choice {
    struct thread_handle *handle; /* NULL while it is dormant */
    bool is_candidate;
    uint64_t turn_tick; /* of its last turn for a stop while it waits for a core */
    enum spare_reason logged_reason;
};

/* stop_results.c: what its stops have shown. */
struct thread_stops {
    int64_t tick_ns;          /* of its last sample by a stopper */
    int64_t discarded_ns;     /* the tick of the last sample that had to be discarded */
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
    bool is_current; /* no new sample is needed until the thread runs */
    bool exists;
    enum thread_state state;
    bool has_stack;
    bool has_worked; /* any of its samples has had a stack, and found it runnable */
    struct lost_ticks lost_ticks;
    unsigned outside_calls; /* so many in a row */
    bool was_in_call;       /* ever */
    GArray *deferred;       /* struct deferred_ticks; NULL until a call is avoided */
};

/* accounts.c */
struct thread_accounts {
    struct task_clock reported; /* as far as its samples account for it */
    int64_t reported_at_ns;
    int64_t sleeps;          /* its count of sleeps at its last sample, if it was awake then; else
                                UNKNOWN_SLEEPS */
    struct task_usage usage; /* as last read */
    uint64_t reported_kernel_ticks;
    bool has_slept; /* between its last two samples, as far as known */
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

/* vm_threads.c: its name in a virtual machine. */
struct thread_vm_name {
    unsigned hash; /* of the one that was last recorded */
    int64_t next_check_ns;
};

struct thread {
    struct process *process;
    struct task task;
    uint64_t number;
    char name[TASK_NAME_BYTES]; /* as the kernel has it */
    bool ended;                 /* it stays in its process's array until the next sweep */

    struct thread_poll poll;
    struct thread_choice choice;
    struct thread_stops stops;
    struct stack_hints stack;
    struct thread_sample sample;
    struct thread_accounts accounts;
    struct thread_children children;
    struct thread_locks locks;
    struct thread_vm_name vm_name;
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
    bool moved_in_backoff;       /* one of those has run, and so may have made threads */
    int64_t busy_backoff_end_ns; /* until then its many busy threads are not polled */
};

/* accounts.c */
struct process_accounts {
    clockid_t clock;
    /* Readings of that clock: */
    int64_t start_ns;
    int64_t read_ns;
    int64_t reported_ns;
    int64_t taken_ns; /* what its threads have gained since the start, as far as they were read */
    struct task_usage usage; /* what they have gained since the last report */

    int64_t reaped_ns;   /* the kernel's total for the children that it has reaped, as last read */
    int64_t children_ns; /* what of that is accounted for, or was used before the recording */
};

/* titles.c */
struct process_title {
    char text[MAX_TITLE_BYTES + 1]; /* the last title, or else the arguments; empty if unknown */
    bool is_title;
    uint64_t read_tick;
    int64_t pause_ns;
    int64_t next_read_ns;
};

/* exits.c */
struct process_exit {
    int pidfd; /* or -1 */
    bool outlives_main_thread;
    struct ending ending;
};

/* group.c */
struct process_group {
    unsigned absences;      /* from the listings of the control group, in a row */
    bool is_news_to_parent; /* a listing found it, and children.c has not seen it yet */
    bool has_outside_child; /* so the time of the children that it reaps may not be the group's */
};

struct process {
    uint64_t number;
    pid_t pid;
    pid_t parent_pid;       /* as last read */
    uint64_t parent_number; /* when it was found */
    unsigned generation;    /* how many ancestors it had then */
    bool is_target;         /* and not only a descendant of one */
    bool is_fork;           /* that has not called exec */
    char program[NAME_MAX + 1];
    int64_t found_ns;
    struct task_directory *directory;        /* a GRcBox */
    const struct architecture *architecture; /* NULL if unknown or not supported */
    const char *unsupported_name;            /* of its architecture, or NULL */
    struct image_layout image;
    uint64_t virtual_bytes;
    uint64_t code_version; /* it counts the known changes of the mappings */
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
    struct process_exit exit;
    struct process_group group;
    struct process_accounts accounts;
    struct module_check modules;
    struct process_vm vm; /* vm_threads.c */
    struct process_title title;
    uint64_t newest_script_state; /* that any of its threads was found to have */
    GHashTable *locks;            /* NULL until one is waited for */
    uint64_t children_tick;       /* at which its children were last listed */
    uint64_t moved_tick;          /* at which any of its threads, seen or not, had last run */
};

static inline struct script_runtime process_script_runtime(const struct process *process)
{
    return (struct script_runtime){&process->modules.interpreter, &process->vm};
}
