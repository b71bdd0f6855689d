#include "symbolize/analysis/ranks/clusters.h"

#include <math.h>

#include "symbolize/analysis/order.h"
#include "symbolize/analysis/ranks/straggler.h"

/* This keeps the cost in proportion to the number of ranks. */
enum {
    FEATURES = 16 /* feature 0 is the work in all functions that are not among the others */
};

static const double WORK_TOLERANCE = 0.15;
static const double TIME_TOLERANCE = 0.02;

struct work_vector {
    uint64_t work_us[FEATURES];
};

struct grouping_state {
    const struct job *job;
    uint32_t functions[FEATURES];
    struct work_vector *vectors;  /* by row */
    uint32_t centres[MAX_GROUPS]; /* rows, which the others are measured against */
    unsigned centre_count;
};

static uint64_t work_of(const struct job *job, const struct profile_sample *sample)
{
    return job_leader_of(job, sample) ? job_compared_time(job, sample).work_us : 0;
}

/* By function, its feature. Free it with g_free. */
static uint8_t *choose_features(struct grouping_state *state)
{
    const struct profile *profile = state->job->profile;
    g_autofree uint64_t *work_us = g_new0(uint64_t, profile->functions->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint64_t time_us = work_of(state->job, sample);
        if (time_us)
            work_us[charged_function(profile, state->job->calls, sample->stack)] += time_us;
    }
    uint8_t *features = g_new0(uint8_t, profile->functions->len);
    for (unsigned feature = 1; feature < FEATURES; feature++) {
        uint32_t most = index_of_largest(work_us, profile->functions->len);
        state->functions[feature] = most;
        features[most] = feature;
        work_us[most] = 0;
    }
    return features;
}

static void measure_work(struct grouping_state *state)
{
    const struct job *job = state->job;
    g_autofree uint8_t *features = choose_features(state);
    for (uint32_t number = 1; number < job->profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(job->profile, number);
        uint64_t time_us = work_of(job, sample);
        if (!time_us)
            continue;
        uint8_t feature = features[charged_function(job->profile, job->calls, sample->stack)];
        state->vectors[job_leader_of(job, sample)].work_us[feature] += time_us;
    }
}

/* The work that would have to be added or moved to make one rank like the other. */
static double distance_us(const struct grouping_state *state, uint32_t row, uint32_t other)
{
    double more_us = 0, less_us = 0;
    for (unsigned feature = 0; feature < FEATURES; feature++) {
        double change_us = (double)state->vectors[row].work_us[feature] -
                           (double)state->vectors[other].work_us[feature];
        more_us += fmax(change_us, 0);
        less_us += fmax(-change_us, 0);
    }
    return fmax(more_us, less_us);
}

static bool are_alike(const struct grouping_state *state, uint32_t row, uint32_t other_row)
{
    const struct rank *one = job_rank(state->job, row), *other = job_rank(state->job, other_row);
    double work_us = (double)MAX(one->compared.work_us, other->compared.work_us);
    double time_us = (double)(one->compared.work_us + one->compared.communication_us);
    return distance_us(state, row, other_row) <=
           fmax(fmax(WORK_TOLERANCE * work_us, TIME_TOLERANCE * time_us),
                work_noise_us(state->job, one, other));
}

static unsigned nearest_centre(const struct grouping_state *state, uint32_t row)
{
    unsigned nearest = 0;
    double least_us = INFINITY;
    for (unsigned index = 0; index < state->centre_count; index++) {
        double apart_us = distance_us(state, row, state->centres[index]);
        nearest = apart_us < least_us ? index : nearest;
        least_us = fmin(least_us, apart_us);
    }
    return nearest;
}

static void choose_centres(struct grouping_state *state, uint32_t straggler_row)
{
    if (straggler_row)
        state->centres[state->centre_count++] = straggler_row;
    for (uint32_t row = 1; row <= job_size(state->job) && state->centre_count < MAX_GROUPS; row++)
        if (!state->centre_count ||
            !are_alike(state, row, state->centres[nearest_centre(state, row)]))
            state->centres[state->centre_count++] = row;
}

unsigned group_ranks(struct job *job, uint32_t straggler_row, uint32_t functions[MAX_GROUPS + 1])
{
    g_autofree struct work_vector *vectors = g_new0(struct work_vector, job->ranks->len);
    struct grouping_state state = {job, .vectors = vectors};
    measure_work(&state);
    choose_centres(&state, straggler_row);
    unsigned count = 0, by_centre[MAX_GROUPS] = {0};
    struct work_vector sums[MAX_GROUPS + 1] = {0};
    for (uint32_t row = 1; row <= job_size(job); row++) {
        unsigned *group = &by_centre[nearest_centre(&state, row)];
        job_rank(job, row)->group = *group = *group ?: ++count;
        for (unsigned feature = 1; feature < FEATURES; feature++)
            sums[*group].work_us[feature] += vectors[row].work_us[feature];
    }
    for (unsigned group = 1; group <= count; group++)
        functions[group] = state.functions[index_of_largest(sums[group].work_us, FEATURES)];
    return count;
}
