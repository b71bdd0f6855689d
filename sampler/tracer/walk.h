/* The reference unwinder: libunwind-ptrace, on a thread that the caller has stopped. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Writes the frames' program counters, innermost first, and returns how many. It ends at a frame
 * for which libunwind has no table, rather than let it guess, and at one where libunwind aborts,
 * crashes or loops. What it learns of a process is kept for the calling thread's next walks, until
 * the version of its code changes. */
unsigned walk_stack(pid_t tid, uint64_t process, uint64_t code_version, uint64_t *pcs,
                    unsigned limit);
