/* What a thread is about to touch, so that another thread or process can name it if that hangs. */
#pragma once

#include <sys/types.h>

struct wait_note;

/* A forked child shares it. NULL if there is no memory, which every function here accepts. */
struct wait_note *wait_note_create(void);
void wait_note_destroy(struct wait_note *note);

/* Has the calling thread write to this note from now on. Most threads have none. */
void wait_note_adopt(struct wait_note *note);

/* Each holds until its next call; NULL and 0 clear it. A file is named in preference to memory, as
 * it is what a read of its mapping waits for. They keep errno, and do not allocate. */
void wait_note_file(const char *path);
void wait_note_memory(pid_t tid);

/* While a helper process works for the calling thread, and 0 afterwards. */
void wait_note_helper(pid_t helper);

/* The helper that works for the note's thread, or else that thread. */
pid_t wait_note_waiter(const struct wait_note *note, pid_t tid);

/* Such as "/mnt/lib.so", for a thread that has stalled. Free it with g_free. */
char *wait_note_describe(const struct wait_note *note, pid_t tid);
