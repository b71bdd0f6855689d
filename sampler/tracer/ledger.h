/* Accounts for a process's CPU time: that of its threads, the rest of its own, and that of children
 * which it reaped and which were never followed. */
#pragma once

#include <time.h>

#include "sampler/procfs/text.h"
#include "sampler/tracer/outbox.h"

struct process;
struct thread;

struct ledger {
    clockid_t clock;
    /* Readings of that clock: */
    int64_t start_ns;
    int64_t read_ns;
    int64_t reported_ns;
    int64_t taken_ns; /* what its threads have gained since the start, as far as they were read */
    int64_t user_ns;  /* what they have gained outside the kernel since the last report */

    int64_t reaped_ns;   /* the kernel's total for the children that it has reaped, as last read */
    int64_t children_ns; /* what of that is accounted for, or was used before the recording */
};

/* False if the process is gone. A newborn counts from its birth. */
bool ledger_open(struct ledger *ledger, pid_t pid, const struct task_stat *stat, bool newborn);

/* Reads the process's clock. Tells whether it has moved, or is gone. */
bool ledger_read(struct process *process);

/* For a process that was there before the recording, once its threads' clocks have been read. What
 * it used while they were being listed would otherwise pass for the time of threads unseen. */
void ledger_start_again(struct process *process);

void ledger_note_reaped(struct ledger *ledger, const struct task_stat *stat);

/* Followed children that have been reaped must have been handed over first. */
void ledger_report(struct process *process, struct outbox *outbox);

/* For a process that has ended: its parent will be told of its time again, on reaping it. */
void ledger_hand_over(const struct ledger *child, struct ledger *parent);

void thread_note_user_time(struct thread *thread, const struct task_stat *stat);

/* Moves the time that the thread's clock has gained into a sample. */
void thread_take_time(struct thread *thread, struct record_sample *sample);

/* Leaves that time to no sample. It still counts for the process. */
void thread_skip_time(struct thread *thread);
