/* Reads a thread's state through procfs, without disturbing it. */
#pragma once

#include "sampler/tracer/scan/poller.h"

/* Samples the thread if it has fallen asleep, or ends it if it is gone. One that has not run since
 * it was last polled costs one read. Returns whether it has run. */
bool thread_poll(struct poller *poller, struct thread *thread);

/* Call these before and after a long time without ticks, so that no stack gets that time. */
void thread_poll_open_gap(struct poller *poller, struct thread *thread);
void thread_poll_close_gap(struct poller *poller, struct thread *thread);
