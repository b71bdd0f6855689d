/* Finds out whether the scheduler lets the stoppers preempt.
 *
 * It may not if stopframe is niced, or on Linux 6.6 to 6.11. A stopper then gets the core when the
 * thread's slice ends, which is harmless, or when the thread blocks, which is not: the blocking
 * call would take the samples of all the work before it. That shows as more samples in the kernel
 * than the kernel's own count of system time allows. Threads that sleep then get remote stops for a
 * while. */
#pragma once

#include "sampler/tracer/account/lost_ticks.h"

struct preemption_check {
    bool is_assured; /* if so, nothing is checked */
    double cpu_ns, kernel_ns;
    double sampled_kernel_ns, kernel_samples;
    double blocked_ns; /* the periods of the ticks at which the stopper found that it had blocked */
    int64_t fails_until_ns;
};

void preemption_note_sample(struct preemption_check *check, struct sampled_time sample);

/* For a stopper that got the core as a thread blocked, whether or not that gave a sample. */
void preemption_note_block(struct preemption_check *check, int64_t period_ns, bool has_sample,
                           int64_t now_ns);

static inline bool preemption_fails(const struct preemption_check *check, int64_t now_ns)
{
    return now_ns < check->fails_until_ns;
}
