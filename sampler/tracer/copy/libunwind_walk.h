/* The reference unwinder: libunwind-ptrace, on a thread that the caller has stopped. */
#pragma once

#include <sys/types.h>

#include "sampler/unwind/snapshot.h"

/* Writes the program counters of the frames, innermost first, and returns their number. It ends at
 * a frame that has no table, where libunwind would guess, unless it has taken the link register
 * of an interrupted frame, which the recorder checks. It also ends at one where libunwind aborts,
 * crashes or loops. The calling thread keeps a cache for each process, until code_version changes.
 */
unsigned libunwind_walk(pid_t tid, const struct snapshot *snapshot, uint64_t process,
                        uint64_t code_version, uint64_t *pcs, unsigned limit);
