/* The least that a ptrace sampler must do from a thread's own core: wake by a timer there, seize,
 * interrupt, wait, read the registers, and detach. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Stops a thread at a random point of each interval, so many times, from the caller's core. */
void stop_barely(pid_t tid, int64_t interval_ns, unsigned count);
