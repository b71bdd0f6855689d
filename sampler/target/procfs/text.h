/* Parsers for the text of procfs files, as proc(5) lays it out. They read nothing themselves. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/arch/raw_call.h"

enum {
    TASK_NAME_BYTES = 64,
};

/* Where exec put a program. It is all zero for a reader without permission, and during exec. */
struct image_layout {
    uint64_t code_start;
    uint64_t code_end;
    uint64_t initial_sp;
};

/* What the kernel counts for a thread. It tells the two times apart by sampling. */
struct task_usage {
    uint64_t user_ticks;
    uint64_t kernel_ticks;
    uint64_t minor_faults;
    uint64_t major_faults;
};

struct task_stat {
    char name[TASK_NAME_BYTES];
    char state; /* R, S, D, T, t, Z, ... */
    int parent_pid;
    bool kernel_thread;
    bool exiting;       /* it has left its program for good, though it may not be a zombie yet */
    bool kernel_worker; /* such as io_uring's: it has no stack, and a stop would cut its work short
                         */
    bool is_fork;       /* it has not called exec */
    struct task_usage usage;
    uint64_t reaped_ticks; /* of the children that its process has waited for */
    unsigned threads;
    uint64_t start_ticks; /* since boot */
    uint64_t virtual_bytes;
    struct image_layout image;
    int exit_signal;
    int core; /* that it last ran on */
    bool real_time;
};

static inline bool task_has_exited(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

/* The scheduler's accounts. They lag by up to a scheduler tick while the thread is on a core. */
struct task_clock {
    uint64_t cpu_ns;
    uint64_t core_wait_ns;
    uint64_t arrivals; /* times it was put on a core; 0 where the kernel does not count them */
};

struct task_switches {
    /* The scheduler's clock when it last left a core, or was last charged while on one. Each core
     * has its own. 0 where the kernel does not tell. */
    int64_t charged_at_ns;
    int64_t virtual_runtime_ns; /* of the threads that wait for a core, the lowest is next */
    uint64_t sleeps;            /* times it left a core of its own accord, as for a stop */
    uint64_t preemptions;
};

struct task_call {
    bool running;   /* then nothing else is known */
    int64_t number; /* -1 outside a system call */
    uint64_t arguments[CALL_ARGUMENT_COUNT];
    uint64_t sp;
    uint64_t pc;
};

/* Whether both show a sleep at the same place, with the same arguments. The numbers may differ,
 * since a call that was stopped can go on as restart_syscall. */
static inline bool task_calls_match(const struct task_call *one, const struct task_call *other)
{
    return !one->running && !other->running && one->sp == other->sp && one->pc == other->pc &&
           memcmp(one->arguments, other->arguments, sizeof one->arguments) == 0;
}

struct maps_entry {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t device;
    uint64_t inode;
    bool executable, shared;
    const char *path; /* points into the line; empty for anonymous memory */
};

/* The times of one core, or of all. */
struct core_ticks {
    uint64_t busy, idle, steal;
};

/* The text is the rest of a line of /proc/stat, after "cpu" or "cpuN". */
bool parse_core_ticks(const char *text, struct core_ticks *ticks);

bool parse_stat(const char *text, struct task_stat *stat);
bool parse_schedstat(const char *text, struct task_clock *clock);
bool parse_sched(const char *text, struct task_switches *switches);
bool parse_syscall(const char *text, struct task_call *call);

/* From a stat file, as waitpid gives it. -1 unless the file is a zombie's, and has that field. */
int parse_exit_status(const char *text);

/* The line has no newline. */
bool parse_maps_line(const char *line, struct maps_entry *entry);

/* What follows "KEY:" at the start of a line of a status file, or NULL. */
const char *parse_status_value(const char *text, const char *key);

/* That as a hexadecimal mask, or 0. */
uint64_t parse_status_mask(const char *text, const char *key);

/* The status may be NULL. */
static inline bool status_has_signal(const char *status, const char *key, int signal)
{
    return status && parse_status_mask(status, key) >> (signal - 1) & 1;
}

/* Its first number, or -1. */
int64_t parse_status_number(const char *text, const char *key);

/* The last of the ids after "NSpid:" in a status file, if there are several. Else 0. */
int parse_nested_id(const char *text);
