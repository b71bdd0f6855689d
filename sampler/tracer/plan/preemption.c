#include "sampler/tracer/plan/preemption.h"

#include <math.h>

#include "lib/base/clock.h"

#define RETRY_NS (60 * NS_PER_S)
/* The excess must be so many standard errors, and this share of the CPU time besides. */
#define SIGNIFICANCE 2.5
#define TOLERATED_SHARE 0.03

void preemption_note_sample(struct preemption_check *check, struct sampled_time sample)
{
    check->cpu_ns += (double)sample.cpu_ns;
    check->kernel_ns += (double)sample.kernel_ns;
    check->sampled_kernel_ns += sample.in_kernel ? (double)sample.period_ns : 0;
    check->kernel_samples += sample.in_kernel && sample.period_ns > 0;
}

void preemption_note_block(struct preemption_check *check, int64_t period_ns, bool has_sample,
                           int64_t now_ns)
{
    if (check->fails_until_ns && !preemption_fails(check, now_ns))
        *check = (struct preemption_check){0};
    if (check->is_assured || check->fails_until_ns)
        return;
    if (!has_sample)
        preemption_note_sample(check, (struct sampled_time){.period_ns = period_ns, true});
    check->blocked_ns += (double)period_ns;
    double excess_ns = fmin(check->blocked_ns, check->sampled_kernel_ns - check->kernel_ns);
    if (excess_ns > SIGNIFICANCE * (double)period_ns * sqrt(check->kernel_samples) +
                        TOLERATED_SHARE * check->cpu_ns)
        check->fails_until_ns = now_ns + RETRY_NS;
}
