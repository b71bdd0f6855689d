#include "symbolize/analysis/diff/noise.h"

#include <math.h>

#include "symbolize/analysis/diff/runs.h"
#include "symbolize/profile/weighed_rows.h"

static const double STANDARD_ERRORS = 3;

static double square(double value)
{
    return value * value;
}

double mean_tick_us(const struct profile *profile)
{
    return (double)MAX(profile->totals.duration_us, 1) / MAX(profile->totals.ticks, 1);
}

bool sample_measures(const struct profile *profile, const struct profile_sample *sample,
                     enum time_mode mode)
{
    return profile_stack(profile, sample->stack)->location != PROFILE_UNSAMPLED &&
           (mode != MODE_CPU || sample_is_on_core(profile, sample));
}

/* A sleeper's sample lasts until the thread moves, so only its ends are in doubt, and what it
 * carries beyond them. Time that no sample carries is exact, but chance decides how much of it
 * there is. */
double sample_doubt_us(const struct profile *profile, const struct profile_sample *sample,
                       const struct selection *selection)
{
    double weight_us = sample_weight_us(sample, selection), tick_us = mean_tick_us(profile);
    if (!sample_measures(profile, sample, selection->mode))
        return sqrt(weight_us * tick_us);
    if (sample->state == THREAD_RUNNING)
        return weight_us;
    return MAX(MIN(weight_us, tick_us), weight_us - (double)sample->duration_us);
}

bool sample_counts(const struct profile *profile, const struct profile_sample *sample,
                   enum time_mode mode)
{
    return !sample->left_out && (mode != MODE_WAIT || sample->state != THREAD_RUNNING ||
                                 thread_has_accounts(profile, sample->thread));
}

struct spell {
    bool seen;
    bool open;
    double last_doubt_us;
};

/* With one sample at a random point of each interval, half the sum of the squared differences of
 * neighbours estimates the variance, erring upwards. Only the ends of a spell differ. */
double *whole_time_variances(const struct profile *profile, const struct selection *selection)
{
    double *variances = g_new0(double, profile->recordings->len);
    g_autofree struct spell *spells = g_new0(struct spell, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (!sample_measures(profile, sample, selection->mode) ||
            (!sample->duration_us && !sample_weight_us(sample, selection)))
            continue;
        struct spell *spell = &spells[sample->thread];
        bool counted = sample_counts(profile, sample, selection->mode);
        double doubt_us = sample_doubt_us(profile, sample, selection);
        if (spell->seen && counted != spell->open)
            variances[recording_of_sample(profile, sample)] +=
                square(counted ? doubt_us : spell->last_doubt_us) / 2;
        *spell = (struct spell){true, counted, doubt_us};
    }
    return variances;
}

/* A time is a share of the whole, and each of the two has its error. */
static double sampling_variance(const struct evidence *evidence, const struct side_evidence *side,
                                double share)
{
    double elsewhere = MAX(side->whole.sample_squares - evidence->sample_squares, 0);
    return (square(1 - share) * evidence->sample_squares +
            square(share) * (elsewhere + side->variance)) /
           square(side->runs);
}

/* The side with fewer ticks may have no sample at all of a time, and so no error of its own. */
static double sampling_noise_us(const struct evidence evidence[SIDE_LIMIT],
                                const struct side_evidence sides[SIDE_LIMIT], double share)
{
    double variances[SIDE_LIMIT], grains_us[SIDE_LIMIT], sum = 0;
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        variances[side] = sampling_variance(&evidence[side], &sides[side], share);
        grains_us[side] = sides[side].tick_us / sides[side].runs;
    }
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        sum += fmax(variances[side], variances[!side] * (grains_us[side] / grains_us[!side] - 1));
    return fmax(STANDARD_ERRORS * sqrt(sum),
                (1 - share) * fmax(grains_us[SIDE_OLD], grains_us[SIDE_NEW]));
}

static double variance_between_runs(const struct evidence *evidence, unsigned runs)
{
    return MAX(evidence->run_squares - square(evidence->time_us) / runs, 0) / (runs - 1);
}

/* Student's t at 95%, where that is more than the usual factor. */
static double spread_factor(unsigned degrees_of_freedom)
{
    static const double factors[] = {[1] = 12.71, [2] = 4.30, [3] = 3.18};
    return degrees_of_freedom < G_N_ELEMENTS(factors) ? factors[degrees_of_freedom]
                                                      : STANDARD_ERRORS;
}

/* A side that has one run is taken to vary as the other does. */
static double spread_us(const struct evidence evidence[SIDE_LIMIT],
                        const struct side_evidence sides[SIDE_LIMIT])
{
    double variance = 0;
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        enum side measured = sides[side].runs > 1 ? side : !side;
        variance +=
            variance_between_runs(&evidence[measured], sides[measured].runs) / sides[side].runs;
    }
    return spread_factor(sides[SIDE_OLD].runs + sides[SIDE_NEW].runs - 2) * sqrt(variance);
}

struct change estimate_change(const struct evidence evidence[SIDE_LIMIT],
                              const struct side_evidence sides[SIDE_LIMIT], double assumed_spread)
{
    struct change change = {0};
    double time_us = evidence[SIDE_OLD].time_us + evidence[SIDE_NEW].time_us;
    if (time_us <= 0)
        return change;
    double share =
        MIN(time_us / (sides[SIDE_OLD].whole.time_us + sides[SIDE_NEW].whole.time_us), 1);
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        change.time_us[side] = evidence[side].time_us / sides[side].runs;
    bool repeated = sides[SIDE_OLD].runs > 1 || sides[SIDE_NEW].runs > 1;
    change.noise_us =
        fmax(sampling_noise_us(evidence, sides, share),
             repeated ? spread_us(evidence, sides) : assumed_spread * change.time_us[SIDE_OLD]);
    return change;
}
