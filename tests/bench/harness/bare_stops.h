/* The least that any ptrace sampler must do: seize, interrupt, wait, detach. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Stops a single-threaded child at a random point of each interval until it exits, and leaves it to
 * be reaped. */
void stop_barely_until_exit(pid_t child, int64_t interval_ns);
