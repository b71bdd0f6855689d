/* Only the stopper that seized a thread can release it, and a stopper can get stuck: a read of the
 * target's memory may fault, and wait for a file system or a userfaultfd. The kernel releases all
 * threads when the tracer exits, so a thread that touches nothing of the target's makes it exit. */
#pragma once

#include "sampler/tracer/stoppers.h"

/* 0, or the errno. The thread runs until the process exits. */
int hold_watchdog_start(struct stoppers *stoppers);
