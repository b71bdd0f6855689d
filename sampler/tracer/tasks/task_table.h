/* The processes and threads being sampled. Every change is announced through the outbox. */
#pragma once

#include "sampler/tracer/account/accounts.h"
#include "sampler/tracer/plan/preemption.h"
#include "sampler/unwind/script_names.h"

struct task_table {
    struct outbox *outbox;
    bool follows_children;
    GPtrArray *processes; /* exits_account may reorder them */
    GHashTable *by_pid;   /* these two hold those that have not ended */
    GHashTable *threads;  /* by tid */
    GHashTable *binaries; /* what processes of a name have run, for those that no longer tell */
    uint64_t process_count;
    uint64_t thread_count;
    uint64_t ticks;
    int64_t tick_ns; /* of the last */
    struct sample_totals sample_totals;
    struct preemption_check preemption;
    struct script_names script_names;
    unsigned live_targets;
    bool lacked_descriptors; /* for a process, which was left out */
    pid_t command_pid;       /* 0 unless one was launched */
    int command_status;      /* as a shell gives it, once it is reaped; else -1 */
};

void task_table_init(struct task_table *table, struct outbox *outbox, bool follows_children);

/* NULL for a process that is known or gone, or if no descriptor is left for it. */
struct process *task_table_add_process(struct task_table *table, pid_t pid, bool newborn,
                                       bool is_target);

/* Lists the ids of a process's threads, if there may be new ones. */
void task_table_list_threads(struct task_table *table, struct process *process,
                             void (*visit)(void *context, pid_t tid), void *context);

/* NULL for a thread that is known, gone, or the kernel's. */
struct thread *task_table_add_thread(struct task_table *table, struct process *process, pid_t tid);

/* NULL for an id that is not in the table. */
struct thread *task_table_find_thread(const struct task_table *table, pid_t tid);
struct process *task_table_find_process(const struct task_table *table, pid_t pid);

/* Finds a thread by its id in the process's own PID namespace. */
struct thread *task_table_find_by_own_id(const struct task_table *table,
                                         const struct process *process, pid_t id);

/* Takes note of a new name, or a new program. */
void task_table_update(struct task_table *table, struct thread *thread,
                       const struct task_stat *stat);

/* Takes note of the name that a virtual machine has given the thread. */
void task_table_update_vm_name(struct task_table *table, struct thread *thread);

/* The modules of the thread's process. It makes no system call unless they may have changed. */
struct module_check *task_table_modules(const struct thread *thread);

/* What a copy of the thread's stack needs to know, with the modules brought up to date. */
struct program_hints task_table_program(struct thread *thread);
