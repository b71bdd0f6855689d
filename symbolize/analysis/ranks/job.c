#include "symbolize/analysis/ranks/job.h"

#include <math.h>

#include "lib/base/row_index.h"
#include "symbolize/analysis/order.h"
#include "symbolize/profile/final_states.h"
#include "symbolize/profile/sample_rows.h"

/* A rank in one recording. */
struct rank_part {
    uint32_t row;
    uint32_t recording;
    uint32_t leader; /* not part of its identity */
};

struct candidate {
    uint64_t cpu_us;
    bool calls_mpi;
    bool seen;
};

static int compare_ranks(const void *left_pointer, const void *right_pointer)
{
    const struct rank *left = left_pointer, *right = right_pointer;
    return COMPARE(left->number, right->number);
}

/* By thread. Free it with g_free. */
static struct candidate *list_candidates(const struct job *job)
{
    const struct profile *profile = job->profile;
    struct candidate *candidates = g_new0(struct candidate, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct candidate *candidate = &candidates[sample->thread];
        if (sample->left_out || !thread_process(profile, sample->thread)->rank_plus_one)
            continue;
        candidate->seen |= profile_thread(profile, sample->thread)->tid != 0;
        candidate->cpu_us += sample->weight_us[MODE_CPU];
        candidate->calls_mpi |= job->calls[sample->stack].stack != 0;
    }
    return candidates;
}

static void list_ranks(struct job *job, const struct candidate *candidates)
{
    const struct profile *profile = job->profile;
    g_autoptr(RowIndex) index = row_index_create(job->ranks, sizeof(uint32_t));
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        if (candidates[thread].seen)
            row_index_add(index, &(struct rank){thread_process(profile, thread)->rank_plus_one - 1,
                                                .start_unix_us = UINT64_MAX});
    qsort(job_rank(job, 1), job_size(job), sizeof(struct rank), compare_ranks);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        struct rank key = {.number = thread_process(profile, thread)->rank_plus_one - 1};
        const struct rank *rank =
            bsearch(&key, job_rank(job, 1), job_size(job), sizeof key, compare_ranks);
        job->thread_ranks[thread] = rank ? rank - job_rank(job, 0) : 0;
    }
}

static bool is_better_leader(struct candidate candidate, struct candidate other)
{
    return candidate.calls_mpi != other.calls_mpi ? candidate.calls_mpi
                                                  : candidate.cpu_us > other.cpu_us;
}

static void set_leader(struct job *job, struct rank_part part)
{
    const struct profile_thread *thread = profile_thread(job->profile, part.leader);
    struct rank *rank = job_rank(job, part.row);
    job->leads[part.leader] = true;
    rank->row = part.row;
    rank->process = rank->process ?: thread->process;
    rank->start_unix_us = MIN(rank->start_unix_us, thread->start_unix_us);
    rank->end_unix_us = MAX(rank->end_unix_us, thread->end_unix_us);
}

static void choose_leaders(struct job *job, const struct candidate *candidates)
{
    g_autoptr(GArray) parts = rows_create(sizeof(struct rank_part));
    g_autoptr(RowIndex) index = row_index_create(parts, offsetof(struct rank_part, leader));
    for (uint32_t thread = 1; thread < job->profile->threads->len; thread++) {
        if (!candidates[thread].seen)
            continue;
        struct rank_part first = {job->thread_ranks[thread],
                                  thread_process(job->profile, thread)->recording, thread};
        struct rank_part *part = row_index_get(index, &first);
        if (is_better_leader(candidates[thread], candidates[part->leader]))
            part->leader = thread;
    }
    for (uint32_t number = 1; number < parts->len; number++)
        set_leader(job, g_array_index(parts, struct rank_part, number));
}

static void find_common_time(struct job *job)
{
    uint64_t from_us = 0, to_us = UINT64_MAX;
    for (uint32_t row = 1; row <= job_size(job); row++) {
        from_us = MAX(from_us, job_rank(job, row)->start_unix_us);
        to_us = MIN(to_us, job_rank(job, row)->end_unix_us);
    }
    job->overlaps = job_size(job) > 0 && from_us < to_us;
    job->from_unix_us = job->overlaps ? from_us : 0;
    job->to_unix_us = job->overlaps ? to_us : UINT64_MAX;
}

static struct rank_time time_of(const struct job *job, const struct profile_sample *sample)
{
    const uint64_t *weight_us = sample->weight_us;
    if (job->calls[sample->stack].stack)
        return (struct rank_time){.communication_us = weight_us[MODE_WALL]};
    if (sample_is_awake(sample))
        return (struct rank_time){.work_us = weight_us[MODE_CPU],
                                  .core_wait_us = weight_us[MODE_WAIT]};
    return (struct rank_time){.work_us = weight_us[MODE_WALL]};
}

static double common_part(const struct job *job, const struct profile_sample *sample)
{
    uint64_t from_us = MAX(sample->time_unix_us, job->from_unix_us);
    uint64_t to_us = MIN(sample->time_unix_us + sample->duration_us, job->to_unix_us);
    if (from_us > to_us || to_us == job->from_unix_us)
        return 0;
    return sample->duration_us ? (double)(to_us - from_us) / (double)sample->duration_us : 1;
}

struct rank_time job_compared_time(const struct job *job, const struct profile_sample *sample)
{
    double part = stack_has_code(job->profile, sample->stack) ? common_part(job, sample) : 0;
    struct rank_time time = time_of(job, sample);
    return (struct rank_time){llround(part * (double)time.work_us),
                              llround(part * (double)time.core_wait_us),
                              llround(part * (double)time.communication_us)};
}

static void add_time(struct rank_time *sum, struct rank_time time)
{
    sum->work_us += time.work_us;
    sum->core_wait_us += time.core_wait_us;
    sum->communication_us += time.communication_us;
}

/* Each running sample puts its CPU time inside or outside MPI, as in a Bernoulli trial. Time
 * without a stack may have been either. */
struct trials {
    double cpu_us;
    double work_us;
    double squares_us2;
    double unknown_us;
};

static void add_trial(struct trials *trials, const struct job *job,
                      const struct profile_sample *sample)
{
    double cpu_us = common_part(job, sample) * (double)sample->weight_us[MODE_CPU];
    if (!stack_has_code(job->profile, sample->stack)) {
        trials->unknown_us += common_part(job, sample) * (double)time_of(job, sample).work_us;
        return;
    }
    trials->cpu_us += cpu_us;
    trials->work_us += job->calls[sample->stack].stack ? 0 : cpu_us;
    trials->squares_us2 += cpu_us * cpu_us;
}

static void add_up(struct job *job)
{
    g_autofree struct trials *trials = g_new0(struct trials, job->ranks->len);
    for (uint32_t number = 1; number < job->profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(job->profile, number);
        uint32_t row = job_leader_of(job, sample);
        if (!row)
            continue;
        add_time(&job_rank(job, row)->whole, time_of(job, sample));
        add_time(&job_rank(job, row)->compared, job_compared_time(job, sample));
        add_trial(&trials[row], job, sample);
    }
    for (uint32_t row = 1; row <= job_size(job); row++) {
        double share = trials[row].work_us / MAX(trials[row].cpu_us, 1);
        job_rank(job, row)->variance_us2 = share * (1 - share) * trials[row].squares_us2;
        job_rank(job, row)->unknown_us = trials[row].unknown_us;
    }
}

void job_init(struct job *job, const struct profile *profile)
{
    *job = (struct job){
        .profile = profile,
        .calls = find_mpi_calls(profile),
        .ranks = rows_create(sizeof(struct rank)),
        .thread_ranks = g_new0(uint32_t, profile->threads->len),
        .leads = g_new0(bool, profile->threads->len),
    };
    g_autofree struct candidate *candidates = list_candidates(job);
    list_ranks(job, candidates);
    choose_leaders(job, candidates);
    find_common_time(job);
    add_up(job);
}

void job_deinit(struct job *job)
{
    g_free(job->calls);
    g_array_unref(job->ranks);
    g_free(job->thread_ranks);
    g_free(job->leads);
}

struct rank_time mean_rank_time(const struct job *job, uint32_t group)
{
    struct rank_time sum = {0};
    unsigned count = 0;
    for (uint32_t row = 1; row <= job_size(job); row++)
        if (!group || job_rank(job, row)->group == group) {
            add_time(&sum, job_rank(job, row)->whole);
            count++;
        }
    count = MAX(count, 1);
    return (struct rank_time){sum.work_us / count, sum.core_wait_us / count,
                              sum.communication_us / count};
}
