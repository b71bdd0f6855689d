/* What the tracer tells at the end of a recording.
 *
 * Part of sampler/tracer/. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    SAMPLER_MAX_SURVIVORS = 16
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
    uint64_t transfers_abandoned; /* still blocked at the end, and so returned a short count */
    bool lacked_descriptors;      /* so that some processes were not followed */
    unsigned hidden_processes;    /* the most that a control group had at once */
    int stopper_errno;            /* of a thread that could not be started for a core; or 0 */
    bool lacked_timer;            /* for such a thread */
};

/* Descendants that outlived the target. The count may be more than there is room for. */
struct survivors {
    pid_t pids[SAMPLER_MAX_SURVIVORS];
    char names[SAMPLER_MAX_SURVIVORS][16];
    unsigned count;
};
