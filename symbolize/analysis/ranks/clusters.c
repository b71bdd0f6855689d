#include "symbolize/analysis/ranks/clusters.h"

#include <math.h>

#include "symbolize/analysis/ranks/straggler.h"

/* Both keep the cost in proportion to the number of ranks. */
enum {
    TRAITS = 16, /* trait 0 is the work in all functions that are not among the others */
    MAX_GROUPS = 32,
};

static const double WORK_TOLERANCE = 0.15;
static const double TIME_TOLERANCE = 0.02;

struct habit {
    double work_us[TRAITS];
};

struct grouping_state {
    const struct job *job;
    uint32_t functions[TRAITS];
    struct habit *habits;          /* by row */
    uint32_t founders[MAX_GROUPS]; /* rows, which the others are measured against */
    unsigned founder_count;
};

static uint64_t work_of(const struct job *job, const struct profile_sample *sample)
{
    return job_leader_of(job, sample) ? job_compared_time(job, sample).work_us : 0;
}

/* By function, its trait. Free it with g_free. */
static uint8_t *choose_traits(struct grouping_state *state)
{
    const struct profile *profile = state->job->profile;
    g_autofree uint64_t *work_us = g_new0(uint64_t, profile->functions->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint64_t time_us = work_of(state->job, sample);
        if (time_us)
            work_us[charged_function(profile, state->job->calls, sample->stack)] += time_us;
    }
    uint8_t *traits = g_new0(uint8_t, profile->functions->len);
    for (unsigned trait = 1; trait < TRAITS; trait++) {
        uint32_t most = 0;
        for (uint32_t function = 1; function < profile->functions->len; function++)
            most = work_us[function] > work_us[most] ? function : most;
        state->functions[trait] = most;
        traits[most] = trait;
        work_us[most] = 0;
    }
    return traits;
}

static void learn_habits(struct grouping_state *state)
{
    const struct job *job = state->job;
    g_autofree uint8_t *traits = choose_traits(state);
    for (uint32_t number = 1; number < job->profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(job->profile, number);
        uint64_t time_us = work_of(job, sample);
        if (!time_us)
            continue;
        uint8_t trait = traits[charged_function(job->profile, job->calls, sample->stack)];
        state->habits[job_leader_of(job, sample)].work_us[trait] += (double)time_us;
    }
}

/* The work that would have to be added or moved to make one rank like the other. */
static double distance_us(const struct grouping_state *state, uint32_t row, uint32_t other)
{
    double more_us = 0, less_us = 0;
    for (unsigned trait = 0; trait < TRAITS; trait++) {
        double change_us = state->habits[row].work_us[trait] - state->habits[other].work_us[trait];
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

static unsigned nearest_founder(const struct grouping_state *state, uint32_t row)
{
    unsigned nearest = 0;
    double least_us = INFINITY;
    for (unsigned index = 0; index < state->founder_count; index++) {
        double apart_us = distance_us(state, row, state->founders[index]);
        nearest = apart_us < least_us ? index : nearest;
        least_us = fmin(least_us, apart_us);
    }
    return nearest;
}

static void found_groups(struct grouping_state *state, uint32_t straggler_row)
{
    if (straggler_row)
        state->founders[state->founder_count++] = straggler_row;
    for (uint32_t row = 1; row <= job_size(state->job) && state->founder_count < MAX_GROUPS; row++)
        if (!state->founder_count ||
            !are_alike(state, row, state->founders[nearest_founder(state, row)]))
            state->founders[state->founder_count++] = row;
}

static uint32_t main_function(const struct grouping_state *state, const GArray *rows)
{
    struct habit sum = {0};
    for (unsigned index = 0; index < rows->len; index++)
        for (unsigned trait = 1; trait < TRAITS; trait++)
            sum.work_us[trait] +=
                state->habits[g_array_index(rows, uint32_t, index)].work_us[trait];
    unsigned most = 0;
    for (unsigned trait = 1; trait < TRAITS; trait++)
        most = sum.work_us[trait] > sum.work_us[most] ? trait : most;
    return state->functions[most];
}

static void clear_group(void *group)
{
    g_array_unref(((struct rank_group *)group)->rows);
}

GArray *group_ranks(const struct job *job, uint32_t straggler_row)
{
    g_autofree struct habit *habits = g_new0(struct habit, job->ranks->len);
    struct grouping_state state = {job, .habits = habits};
    learn_habits(&state);
    found_groups(&state, straggler_row);
    GArray *groups = g_array_new(false, false, sizeof(struct rank_group));
    g_array_set_clear_func(groups, clear_group);
    GArray *members[MAX_GROUPS] = {0};
    for (uint32_t row = 1; row <= job_size(job); row++) {
        GArray **rows = &members[nearest_founder(&state, row)];
        if (!*rows) {
            *rows = g_array_new(false, false, sizeof row);
            g_array_append_vals(groups, &(struct rank_group){.rows = *rows}, 1);
        }
        g_array_append_val(*rows, row);
    }
    for (unsigned index = 0; index < groups->len; index++) {
        struct rank_group *group = &g_array_index(groups, struct rank_group, index);
        group->function = main_function(&state, group->rows);
    }
    return groups;
}
