/* What the scan works with during one tick, and the questions that several stages ask about a
 * thread. */
#pragma once

#include "sampler/tracer/tasks/task_table.h"

struct poller {
    struct task_table *table;
    const struct sampler_options *options;
    struct spare_rules rules;
    bool checks_kernel_stack; /* kernel stacks can be read: see avoided_calls.h */
    struct capture_buffer buffer;
    struct tick tick;
};

/* False, with errno set, if there is no memory. */
bool poller_init(struct poller *poller, struct task_table *table,
                 const struct sampler_options *options);

/* For a thread that was just found runnable. It is also true if the tracer's main thread has just
 * displaced it. */
bool thread_is_on_core(const struct poller *poller, struct thread *thread);

/* Whether the thread must not be stopped now, and why. */
struct sparing thread_sparing(const struct poller *poller, const struct thread *thread);

/* As in struct thread_handle. */
unsigned thread_claims(const struct thread *thread);

/* Whether a stopper is stopping or holding it. */
bool thread_is_claimed(const struct thread *thread);
