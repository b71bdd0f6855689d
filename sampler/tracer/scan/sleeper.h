/* Samples a sleeping thread through procfs, without waking it. */
#pragma once

#include "sampler/tracer/scan/poller.h"

/* Sends a sample, or marks the thread for a stop if procfs shows too little. False if the thread
 * woke meanwhile. */
bool sleeper_poll(struct poller *poller, struct thread *thread);

/* Notes that the unwinder needs more registers at the place where the thread last slept. */
void sleeper_want_registers(struct thread *thread);

/* A thread that was found blocked in a large write is not stopped for a while. This reports its CPU
 * time meanwhile as unsampled, and ends the back-off early if the thread turns to computing. */
void sleeper_continue_backoff(struct poller *poller, struct thread *thread);
