/* Looks at a thread through procfs, without disturbing it. A sleeper is sampled where it lies. */
#pragma once

#include "sampler/tracer/task_table.h"

struct poller {
    struct task_table *table;
    const struct sampler_options *options;
    struct spare_rules rules;
    bool looks_first; /* as in stream_calls.h */
    struct capture_buffer buffer;
    struct tick tick;
};

/* False, with errno set, if there is no memory. */
bool poller_init(struct poller *poller, struct task_table *table,
                 const struct sampler_options *options);

/* Samples the thread if it has fallen asleep, or ends it if it is gone. One that has not run since
 * it was last polled costs one read. Returns whether it has run. */
bool thread_poll(struct poller *poller, struct thread *thread);

/* For a thread that was just found runnable. One that the main thread has displaced counts too. */
bool thread_is_on_core(const struct poller *poller, struct thread *thread);

struct sparing thread_sparing(const struct poller *poller, const struct thread *thread);

/* Whether a stopper has it. */
bool thread_is_claimed(const struct thread *thread);

/* The unwinder needs more registers at the place where the thread last slept. */
void thread_poll_want_registers(struct thread *thread);

/* Around a long time without ticks, so that no stack is charged with what happened in it. */
void thread_poll_open_gap(struct poller *poller, struct thread *thread);
void thread_poll_close_gap(struct poller *poller, struct thread *thread);
