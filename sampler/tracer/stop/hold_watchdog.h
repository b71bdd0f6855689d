/* Ends the tracer if a stopper is stuck while it holds a thread.
 *
 * Only the stopper that seized a thread can release it, and a stopper can get stuck: a read of the
 * target's memory may fault, and wait for a file system or a userfaultfd. The kernel releases all
 * threads when the tracer exits. */
#pragma once

#include "sampler/tracer/stop/stoppers.h"

/* False, with errno set, if the thread cannot be started. It runs until the process exits. */
bool hold_watchdog_start(struct stoppers *stoppers);
