/* Reads the kernel's time accounts, from which every total comes. What a thread's accounts gain is
 * sent with its samples. A process's account covers the rest of its CPU time, and that of children
 * which it reaped and which were never followed. */
#pragma once

#include "sampler/tracer/link/outbox.h"
#include "sampler/tracer/tasks/thread.h"

/* False if the process is gone. For a process born during the recording, all of its CPU time
 * counts. */
bool process_accounts_open(struct process_accounts *accounts, pid_t pid,
                           const struct task_stat *stat, bool newborn);

/* Reads the process's clock. Tells whether it has moved, or is gone. */
bool process_accounts_read(struct process *process);

/* Takes a reading of that clock which another thread has made. */
void process_accounts_note_clock(struct process *process, int64_t read_ns);

/* Resets the baseline of a process that is older than the recording, once its threads' clocks have
 * been read. Otherwise the time that it used during the listing would count as unsampled. */
void process_accounts_start_again(struct process *process);

void process_accounts_note_reaped(struct process_accounts *accounts, const struct task_stat *stat);

/* Sends what the process has gained. Call process_accounts_hand_over first for each child that it
 * has reaped. */
void process_accounts_report(struct process *process, struct outbox *outbox);

/* The kernel adds an exited child's time to its parent's when that reaps it. This keeps the time
 * from being counted twice. */
void process_accounts_hand_over(const struct process_accounts *child,
                                struct process_accounts *parent);

struct account_reading {
    int64_t time_ns;
    struct task_clock clock;
    int64_t sleeps;
    unsigned stops; /* our own stops after the reading, which the kernel counts as sleeps */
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

/* Discards what the thread has gained, as after a pause. */
void thread_accounts_skip(struct thread *thread);

/* Reports the rest, and the thread's end. */
void thread_accounts_close(struct thread *thread, struct outbox *outbox);
