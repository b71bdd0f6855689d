/* Decides whether a thread really is at the end of the call that was inferred from its registers.
 *
 * It looks the same if a signal ended that call, and the handler has just returned. The kernel's
 * copy of the first argument is then whatever the handler left in that register, so a repair could
 * write to another descriptor. It also looks the same after a jump past the call. */
#pragma once

#include "sampler/target/procfs/task.h"
#include "sampler/tracer/calls/avoided_calls.h"
#include "sampler/tracer/calls/caught_call.h"

/* What was seen of the thread before the stop. */
struct call_history {
    struct task *task;
    const struct task_call *last_sleep;
    int64_t transferred_bytes;          /* as of the seize, or -1: see task_read_transferred */
    struct call_family on_kernel_stack; /* empty if that was not read, or named no call */
};

enum evidence {
    EVIDENCE_SURE,
    EVIDENCE_DOUBTFUL,
    EVIDENCE_OF_HANDLER, /* the stop has disturbed nothing */
};

enum evidence evidence_weigh(pid_t tid, const struct caught_call *caught,
                             const struct call_history *history);

/* Whether the process has a handler for a signal that can come in the middle of a call. */
bool catches_signals(pid_t tid);
