/* Reads the kernel's accounts, from which every total comes. A thread's go with its samples. A
 * process's cover the rest of its CPU time, and that of children which it reaped and which were
 * never followed. */
#pragma once

#include <time.h>

#include "sampler/target/procfs/text.h"
#include "sampler/tracer/outbox.h"

struct process;
struct thread;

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

/* False if the process is gone. A newborn counts from its birth. */
bool process_accounts_open(struct process_accounts *accounts, pid_t pid,
                           const struct task_stat *stat, bool newborn);

/* Reads the process's clock. Tells whether it has moved, or is gone. */
bool process_accounts_read(struct process *process);

/* For a process that was there before the recording, once its threads' clocks have been read. What
 * it used while they were being listed would otherwise pass for the time of threads unseen. */
void process_accounts_start_again(struct process *process);

void process_accounts_note_reaped(struct process_accounts *accounts, const struct task_stat *stat);

/* Followed children that have been reaped must have been handed over first. */
void process_accounts_report(struct process *process, struct outbox *outbox);

/* For a process that has ended: its parent will be told of its time again, on reaping it. */
void process_accounts_hand_over(const struct process_accounts *child,
                                struct process_accounts *parent);

enum {
    UNKNOWN_SLEEPS = -1
};

struct thread_accounts {
    struct task_clock reported; /* as far as its samples account for it */
    int64_t reported_at_ns;
    int64_t sleeps;          /* its count, unless it has blocked since; or UNKNOWN_SLEEPS */
    struct task_usage usage; /* as last read */
    uint64_t reported_kernel_ticks;
    bool has_slept; /* between its last two samples, as far as known */
};

struct account_reading {
    int64_t time_ns;
    struct task_clock clock;
    int64_t sleeps;
    unsigned stops; /* that follow the reading, and count as sleeps */
    bool is_asleep;
};

/* As in struct record_sample. */
struct thread_gains {
    uint64_t cpu_us, core_wait_us;
    bool stayed_awake;
    int64_t kernel_ns; /* of the CPU time, by the kernel's coarser count */
};

/* For a thread whose clock has just been read for the first time. */
void thread_accounts_open(struct thread *thread, const struct task_stat *stat, bool from_birth);

void thread_accounts_note_usage(struct thread *thread, const struct task_stat *stat);

/* What the thread has gained, for a sample. A reading that is older than the last gains nothing. */
struct thread_gains thread_accounts_take(struct thread *thread, struct account_reading reading);

/* Leaves what it has gained to no sample. */
void thread_accounts_skip(struct thread *thread);

/* Reports the rest, and the thread's end. */
void thread_accounts_close(struct thread *thread, struct outbox *outbox);
