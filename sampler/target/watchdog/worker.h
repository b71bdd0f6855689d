/* A thread for work that may hang on a target's files, so that the caller never hangs itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct worker;

/* The thread has the caller's capabilities as they are now, and takes no signals. If none can be
 * started, worker_start does the work itself. */
struct worker *worker_create(void (*work)(void *context), void *context);

/* Only while it is idle. A worker that hangs must be left until the process exits. */
void worker_destroy(struct worker *worker);

/* Runs the work once. The previous run must have been awaited. */
void worker_start(struct worker *worker);

/* Waits for at most HANG_CHECK_INTERVAL_NS, and tells whether the work is done. */
bool worker_await(struct worker *worker);

/* After worker_await has timed out: what the work waits for, or NULL if it is runnable. Free it
 * with g_free. *stalled_ns is as from hang_detector_check. */
char *worker_blocked_on(struct worker *worker, int64_t *stalled_ns);
