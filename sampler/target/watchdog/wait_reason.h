/* A thread notes here which file or memory it is about to access. If the access hangs, another
 * thread or process can then say what it waits for. */
#pragma once

#include <sys/types.h>

struct wait_reason;

/* A forked child shares it. NULL if there is no memory, which every function here accepts. */
struct wait_reason *wait_reason_create(void);
void wait_reason_destroy(struct wait_reason *reason);

/* The calling thread writes here from now on. In other threads the next three do nothing. */
void wait_reason_adopt(struct wait_reason *reason);

/* Each holds until its next call; NULL and 0 clear it. They keep errno, and do not allocate. */
void wait_reason_set_file(const char *path);
void wait_reason_set_memory(pid_t tid);

/* The helper process that works for the calling thread, or 0 when that is done. */
void wait_reason_set_helper(pid_t helper);

/* The helper process that works for the thread tid, or else tid. */
pid_t wait_reason_waiter(const struct wait_reason *reason, pid_t tid);

/* What has been noted, to be freed with g_free, or NULL. A file is named in preference to memory,
 * because a read of mapped memory waits for the file. */
char *wait_reason_text(const struct wait_reason *reason);
