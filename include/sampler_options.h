/* What to sample, and how.
 *
 * Part of sampler/tracer/. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "control_group.h"
#include "lib/record/record.h"

enum {
    /* How long a launched command has to exit, after SIGTERM or an end that was asked for. */
    SAMPLER_GRACE_SECONDS = 2
};

#define SAMPLER_UNTIL_RESUMED INT64_MAX

struct sampler_options {
    pid_t *pids; /* to attach to, unless there is a command */
    unsigned pid_count;
    /* If set, the targets are whatever it holds at each moment, and pids only what it held when it
     * was chosen. */
    const struct control_group *cgroup;
    pid_t
        left_out; /* a helper of the caller's, which with its descendants is never sampled; or 0 */
    char **command;        /* to launch, found in PATH */
    sigset_t command_mask; /* the signals that the command starts with blocked */
    int64_t interval_ns;
    int64_t duration_ns; /* of sampling, so without the pauses; 0 for no limit */
    int64_t delay_ns;    /* of a pause at the start, or SAMPLER_UNTIL_RESUMED */
    bool creates_files;  /* the sink creates files, as with --rotate */
    enum stop_policy stop_policy;
    enum unwinder_id unwinder;
    bool no_children;       /* leave the descendants of the targets alone */
    bool keep_running;      /* leave a launched command alone when the duration is up */
    double max_overhead;    /* as a share of any thread's time; 0 for no limit */
    bool no_repair;         /* never write a register */
    bool kernel_frames;     /* add the kernel's stack to the thread's own; needs CAP_SYS_ADMIN */
    bool spare_main_thread; /* never stop that of a process with other threads */
    /* For `dump`. The tracer ends as soon as it has seen every thread twice, with its best stack.
     * There is no budget and no duration. The ticks are over two intervals apart, the clock moves
     * only with them, and it ends 1 us after the last. So, as in any recording that drops no tick,
     * a sample that lasts over two intervals has been seen twice. */
    bool single_moment;
    /* If set, it is told what the tracer does that no record shows, with the sink's context. */
    void (*log)(void *context, const char *line);
};
