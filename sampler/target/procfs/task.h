/* The procfs files of one thread that are read at every tick, kept open between reads. */
#pragma once

#include <sys/types.h>

#include "sampler/target/procfs/text.h"

/* What the threads of a process share. */
struct task_directory {
    int descriptor;       /* of /proc/PID/task. It never comes to mean a later process. */
    int descriptor_limit; /* files that get a descriptor above this are not kept open */
    bool has_schedstat;
    bool has_sched;
};

enum task_file {
    TASK_SCHEDSTAT,
    TASK_SCHED,
    TASK_SYSCALL,
    TASK_STAT,
    TASK_IO,
    TASK_WCHAN,
    TASK_STACK,
    TASK_FILE_COUNT,
};

struct task {
    const struct task_directory *directory;
    pid_t tid;
    int descriptors[TASK_FILE_COUNT];
    bool is_shared;
};

/* False, with errno set, if there is no such process, or no descriptor to spare (EMFILE). */
bool task_directory_open(struct task_directory *directory, pid_t pid);
void task_directory_close(struct task_directory *directory);

/* Counts a main thread that has exited too. 0 once the process is gone. */
unsigned task_directory_count(const struct task_directory *directory);

/* Visits the threads from the oldest on, leaving out the first `skipped`. */
void task_directory_list(const struct task_directory *directory, unsigned skipped,
                         void (*visit)(void *context, pid_t tid), void *context);

void task_init(struct task *task, const struct task_directory *directory, pid_t tid);
void task_deinit(struct task *task);

/* Opens the files from first to last and keeps them. From then on reading changes nothing in the
 * task, so that several threads may read at once. TASK_STACK is the exception: only one thread at a
 * time may read that. */
void task_share(struct task *task, enum task_file first, enum task_file last);

/* Closes the files that a sleeping thread has no use for. */
void task_close_idle_files(struct task *task);

/* These are false once the thread is gone, and the last also without permission to trace it. */
bool task_read_clock(struct task *task, struct task_clock *clock);
bool task_read_stat(struct task *task, struct task_stat *stat);
bool task_read_switches(struct task *task, struct task_switches *switches);
bool task_read_call(struct task *task, struct task_call *call);

/* The bytes of all the reads and writes that the thread has finished, or -1. A socket's own calls
 * do not count. */
int64_t task_read_transferred(struct task *task);

/* A thread on a core has arrived once more often than it has left. Where the kernel does not count
 * arrivals, the answer is yes. */
static inline bool task_is_on_core(const struct task_clock *clock,
                                   const struct task_switches *switches)
{
    return !clock->arrivals || clock->arrivals > switches->sleeps + switches->preemptions;
}

/* Writes the file's text, which is empty if it cannot be read. */
bool task_read_text(struct task *task, enum task_file file, char *text, size_t capacity);

/* Writes what a descriptor refers to, or an empty text. */
void task_name_descriptor(const struct task *task, int descriptor, char *name, size_t capacity);

/* 0 if this process can read its own kernel stack, and else the errno. Raise privileges first. */
int probe_kernel_stack(void);
