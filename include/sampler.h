/* Samples a live process into a stream of records. The stopping is done by a tracer process that
 * sampler_start forks, so the caller may be slow, suspended or killed without holding the target.

 *
 * Part of sampler/. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "lib/record/record.h"

enum {
    /* How long a launched command has to exit, after SIGTERM or an end that was asked for. */
    SAMPLER_GRACE_SECONDS = 2,
    SAMPLER_MAX_SURVIVORS = 16,
};

#define SAMPLER_UNTIL_RESUMED INT64_MAX

struct sampler_options {
    pid_t *pids; /* to attach to, unless there is a command */
    unsigned pid_count;
    char **command;        /* to launch, found in PATH */
    sigset_t command_mask; /* the signals that the command starts with blocked */
    int64_t interval_ns;
    int64_t duration_ns; /* of sampling, so without the pauses; 0 for no limit */
    int64_t delay_ns;    /* of a pause at the start, or SAMPLER_UNTIL_RESUMED */
    bool creates_files;  /* the sink does */
    enum stop_policy stop_policy;
    enum unwinder_id unwinder;
    bool no_children;       /* leave the descendants of the targets alone */
    bool keep_running;      /* leave a launched command alone when the duration is up */
    double max_overhead;    /* as a share of any thread's time; 0 for no limit */
    bool no_repair;         /* never write a register */
    bool kernel_frames;     /* add the kernel's stack to the thread's own; needs CAP_SYS_ADMIN */
    bool spare_main_thread; /* never stop that of a process with other threads */
    /* Ends by itself, after as few ticks as show every thread twice and give each its best stack.
     * There is no budget and no duration. The ticks are over two intervals apart, the clock moves
     * only with them, and it ends 1 us after the last. So, as in any recording that drops no tick,
     * a sample that lasts over two intervals has been seen twice. */
    bool single_moment;
    /* If set, it is told what the tracer does that no record shows, with the sink's context. */
    void (*log)(void *context, const char *line);
};

/* What became of a launched command. */
enum command_fate {
    FATE_LEFT_RUNNING,
    FATE_EXITED,
    FATE_TERMINATED,   /* by our SIGTERM */
    FATE_KILLED,       /* by our SIGKILL */
    FATE_OUT_OF_REACH, /* it became another user's, whom we may not signal */
};

/* Where the sampler did less than it was asked to. */
struct sampler_shortfall {
    uint64_t ticks_over_budget;
    uint64_t ticks_unread;        /* dropped while the caller did not pump */
    uint64_t transfers_abandoned; /* still blocked at the end, and handed back short */
    bool lacked_descriptors;      /* so that some processes were not followed */
    int stopper_errno;            /* of a thread that could not be started for a core; or 0 */
    bool lacked_timer;            /* for such a thread */
};

/* Descendants that outlived the target. The count may be more than there is room for. */
struct survivors {
    pid_t pids[SAMPLER_MAX_SURVIVORS];
    char names[SAMPLER_MAX_SURVIVORS][16];
    unsigned count;
};

struct sampler_status {
    pid_t command_pid;
    bool paused;
    bool recording_ended; /* RECORD_END has been delivered */
    bool finished;        /* nothing more will come */
    enum end_reason end_reason;
    enum command_fate fate;
    int exit_status;          /* with FATE_EXITED, as a shell gives it */
    bool waited_for_children; /* a thread was seen doing so, under no_children */
    struct survivors survivors;
    char *lost_access; /* why stacks are missing, as a message; NULL if none are */
    char *obstacle;    /* a file that has been keeping the samples waiting for seconds, or NULL */
    struct sampler_shortfall shortfall;
    GError *failure; /* with END_FAILURE */
};

struct sampler;

/* Tells, without touching it, whether the target can be sampled. A command that cannot be run gives
 * the code ENOENT or EACCES. It corrects any of the pids that names a thread. It fails as
 * file_probe does if a program's file hangs. */
bool sampler_check(struct sampler_options *options, GError **error);

/* The caller must have no other threads, and SIGPIPE blocked or ignored. If exec of the command
 * fails, the error's code is its errno; other failures have the code 0. It limits the caller to
 * ROLE_UNWINDER, so open outputs first. The sink and the log run on the caller's thread, with
 * privileges lowered. */
struct sampler *sampler_start(const struct sampler_options *options, struct record_sink sink,
                              GError **error);

/* Abandons the tracer if it has not finished. It then releases the target and exits by itself. */
void sampler_destroy(struct sampler *sampler);

/* Readable when the tracer has sent something. */
int sampler_descriptor(const struct sampler *sampler);

/* Delivers to the sink some of what has arrived, waiting that long, or until a signal, if nothing
 * has. It takes at most a tenth of a second more, whatever the target's files do. Call it several
 * times a second in any case: once the end is due, it gives up a file or a tracer that hangs. */
void sampler_pump(struct sampler *sampler, int64_t timeout_us);

/* Asks for a pause, or for its end. The sink is told when either has happened. */
void sampler_request_pause(struct sampler *sampler, bool paused);

/* Asks for a pause for good, in which the duration runs on: a launched command gets its course. */
void sampler_request_retirement(struct sampler *sampler);

/* Asks for the recording to end. Keep pumping until it has finished. */
void sampler_request_end(struct sampler *sampler);

const struct sampler_status *sampler_status(const struct sampler *sampler);
