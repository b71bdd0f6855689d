/* Sends samples: a stack, how its thread was found, and what the thread's accounts have gained. */
#pragma once

#include "sampler/tracer/calls/avoided_calls.h"
#include "sampler/tracer/tasks/task_table.h"

struct sample {
    struct sample_weight weight;
    struct account_reading reading;
    struct capture_buffer copy;     /* empty if there is no stack */
    const struct system_call *call; /* these three may be NULL */
    const char *wchan;
    const char *kernel_stack;
    int64_t pause_ns;
    bool in_page_fault;
    bool backs_off;
    bool is_gap; /* it has no stack because none was wanted */
};

void sample_send(struct task_table *table, struct thread *thread, const struct sample *sample);

/* Sends the same stack with another weight, for other ticks that found the thread there. Call it
 * before sample_send. A weight with no period sends nothing. */
void sample_send_extra(struct task_table *table, struct thread *thread, const struct sample *sample,
                       struct sample_weight weight);

/* For a tick that found the thread in a call in which it must not be stopped. The tick's period
 * goes to the thread's next sample in a call of that family. If none comes for long, the period is
 * sent without a stack, so that no other function gets it. */
void sample_defer(struct task_table *table, struct thread *thread, const struct call_family *family,
                  const struct sample *sample);

/* Sends all such periods without a stack, as the thread or the recording ends. */
void sample_send_deferred(struct task_table *table, struct thread *thread);

/* Sends a sample without a stack, of the thread as it was last polled. */
void sample_send_stackless(struct task_table *table, struct thread *thread, struct tick tick,
                           struct sample_weight weight, bool is_gap);

/* Sends the CPU time that the thread has gained as unsampled. */
void sample_send_unsampled(struct task_table *table, struct thread *thread, struct tick tick);

/* Has the next tick take the thread's stack again, even if it has not moved. */
void sample_retake(struct thread *thread);

/* Undoes sample_retake. */
void sample_keep(struct thread *thread);
