/* Watches the locks that threads sleep on, and reports who holds them. A sleeper costs nothing from
 * tick to tick, but its lock can change hands meanwhile, so it is the lock that is looked at. */
#pragma once

#include "sampler/tracer/thread_poll.h"

/* The thread is asleep in this call, until locks_forget_wait. */
void locks_note_wait(struct thread *thread, const struct system_call *call);
void locks_forget_wait(struct thread *thread);

/* Those that a stop of one of the process's threads is to read. */
struct lock_list locks_for_stops(const struct process *process);

/* What a stop read of them. A lock that the thread held then, it held on the stack just sent. */
void locks_note_stop(struct task_table *table, struct thread *thread, const struct lock_list *list,
                     const uint32_t (*words)[LOCK_WORDS], int64_t tick_ns);

/* After the scan, and after the results of the tick's stops. */
void locks_report(const struct poller *poller);
