/* Finds the threads and processes that have exited, closes their accounts, notes how they ended,
 * and takes them out of the table. */
#pragma once

#include "sampler/tracer/tasks/task_table.h"

/* Reports each process's CPU time, and ends those that have exited. */
void exits_account(struct task_table *table);

/* The same, but a process with very many threads keeps the reading from its last scan. */
void exits_account_cheaply(struct task_table *table);

void exits_end_thread(struct task_table *table, struct thread *thread);

/* Ends a process that lives on, but is no longer to be sampled. */
void exits_drop_process(struct task_table *table, struct process *process);

/* For a zombie, if possible before it is reaped, while its clocks can be read. */
void exits_note_zombie(struct task_table *table, pid_t tid, int wait_status);

/* Reports the CPU time that is still open, as the recording ends. */
void exits_close_all(struct task_table *table);

/* Frees the threads and the processes that have ended. */
void exits_sweep(struct task_table *table);
