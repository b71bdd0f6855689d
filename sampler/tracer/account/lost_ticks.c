#include "sampler/tracer/account/lost_ticks.h"

#include <math.h>

/* A loss must be so many standard errors to count. */
#define SIGNIFICANCE 1.5
/* Older samples fade, as a program may change its ways. */
#define REMEMBERED_SAMPLES 8192

static unsigned bit_of(long call_number)
{
    return (unsigned long)(call_number + 1) % BLOCKING_CALL_BITS;
}

void lost_ticks_note_block(struct lost_ticks *thread, long call_number)
{
    unsigned bit = bit_of(call_number);
    thread->blocking_calls[bit / 64] |= UINT64_C(1) << bit % 64;
}

static void add_to(struct sample_totals *totals, struct sampled_time sample, bool blocks)
{
    double period_ns = (double)sample.period_ns;
    double kept =
        period_ns > 0 && totals->samples >= REMEMBERED_SAMPLES ? 1 - 1.0 / REMEMBERED_SAMPLES : 1;
    *totals = (struct sample_totals){
        .cpu_ns = kept * totals->cpu_ns + (double)sample.cpu_ns,
        .kernel_ns = kept * totals->kernel_ns + (double)sample.kernel_ns,
        .sampled_ns = kept * totals->sampled_ns + period_ns,
        .sampled_kernel_ns = kept * totals->sampled_kernel_ns + (sample.in_kernel ? period_ns : 0),
        .blocking_ns = kept * totals->blocking_ns + (blocks ? period_ns : 0),
        .made_up_ns = kept * totals->made_up_ns,
        .samples = kept * totals->samples + (period_ns > 0),
    };
}

static double lost_ns(const struct sample_totals *totals)
{
    return fmin(totals->cpu_ns - totals->sampled_ns, totals->kernel_ns - totals->sampled_kernel_ns);
}

/* The number of ticks that find a thread on a core varies by at most its square root. */
static double chance_ns(const struct sample_totals *totals)
{
    return SIGNIFICANCE * fmax(totals->cpu_ns, totals->sampled_ns) / sqrt(totals->samples);
}

/* For each tick in a call that blocks, how many were lost. */
static double loss_ratio(const struct sample_totals *totals)
{
    return lost_ns(totals) > chance_ns(totals) ? lost_ns(totals) / totals->blocking_ns : 0;
}

/* One of many threads has too few samples of its own. It gets the ratio of all threads, unless its
 * own samples contradict that. */
static double thread_loss_ratio(const struct sample_totals *own, const struct sample_totals *all)
{
    double ratio = loss_ratio(all);
    return fabs(ratio * own->blocking_ns - lost_ns(own)) <= 2 * chance_ns(own) ? ratio
                                                                               : loss_ratio(own);
}

int64_t lost_ticks_add(struct lost_ticks *thread, struct sample_totals *all,
                       struct sampled_time sample)
{
    unsigned bit = bit_of(sample.call_number);
    bool blocks = sample.period_ns > 0 && sample.in_kernel &&
                  thread->blocking_calls[bit / 64] >> bit % 64 & 1;
    if (thread->totals.samples == 0 && !blocks)
        return 0;
    /* The time before the first sample is left out: it ends with a sample by definition, which
     * would bias the ratio. */
    if (thread->totals.samples == 0)
        sample.cpu_ns = sample.kernel_ns = sample.period_ns;
    add_to(&thread->totals, sample, blocks);
    add_to(all, sample, blocks);
    if (!blocks)
        return 0;
    /* The loss from before it became significant is added too, a little at a time. */
    struct sample_totals *own = &thread->totals;
    double ratio = thread_loss_ratio(own, all);
    double added_ns = fmin(fmax(ratio * own->blocking_ns - own->made_up_ns, 0),
                           2 * ratio * (double)sample.period_ns);
    own->made_up_ns += added_ns;
    return (int64_t)added_ns;
}
