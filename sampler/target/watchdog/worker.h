/* A thread for work that may hang on a target's files, so that its caller never does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct worker;

/* The thread has the caller's capabilities as they are now, and takes no signals. Where none can be
 * started, worker_start does the work itself. */
struct worker *worker_create(void (*work)(void *context), void *context);

/* Only while it is idle. One that hangs is left to the end of the process. */
void worker_destroy(struct worker *worker);

/* Has the work done once. */
void worker_start(struct worker *worker);

/* Waits for at most STALL_LOOK_NS, and tells whether the work is done. */
bool worker_await(struct worker *worker);

/* After a wait in vain: what the work waits for, or NULL if it can run. Free it with g_free.
 * *stalled_ns is as from stall_measure. */
char *worker_obstacle(struct worker *worker, int64_t *stalled_ns);
