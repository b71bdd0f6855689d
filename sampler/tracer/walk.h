/* The reference unwinder: libunwind-ptrace, on a thread that this process has stopped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What libunwind has learned about a process's code, and its handle on one thread. */
struct walk_space;
struct walk_thread;

struct walk_space *walk_space_create(void);
void walk_space_destroy(struct walk_space *space);

/* libunwind crashed in it, so it can only be destroyed. */
bool walk_space_is_spoiled(const struct walk_space *space);

struct walk_thread *walk_thread_create(pid_t tid);
void walk_thread_destroy(struct walk_thread *thread);

/* Writes the frames' program counters, innermost first, and returns how many. It ends at a frame
 * for which libunwind has no table, rather than let it guess, and at one where libunwind
 * aborts, crashes or loops. */
unsigned walk_stack(struct walk_space *space, struct walk_thread *thread, pid_t tid, uint64_t *pcs,
                    unsigned limit);
