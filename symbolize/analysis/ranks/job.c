#include "symbolize/analysis/ranks/job.h"

#include <math.h>

#include "lib/base/row_index.h"
#include "symbolize/profile/moment.h"

/* A rank in one recording. */
struct post {
    uint32_t row;
    uint32_t recording;
    uint32_t leader; /* not part of its identity */
};

struct claim {
    uint64_t cpu_us;
    bool calls_mpi;
    bool seen;
};

static int compare_ranks(const void *left_pointer, const void *right_pointer)
{
    const struct rank *left = left_pointer, *right = right_pointer;
    return (left->number > right->number) - (left->number < right->number);
}

/* By thread. Free it with g_free. */
static struct claim *gather_claims(const struct job *job)
{
    const struct profile *profile = job->profile;
    struct claim *claims = g_new0(struct claim, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct claim *claim = &claims[sample->thread];
        if (sample->left_out || !thread_process(profile, sample->thread)->rank_plus_one)
            continue;
        claim->seen |= profile_thread(profile, sample->thread)->tid != 0;
        claim->cpu_us += sample->weight_us[MODE_CPU];
        claim->calls_mpi |= job->calls[sample->stack].stack != 0;
    }
    return claims;
}

static void list_ranks(struct job *job, const struct claim *claims)
{
    const struct profile *profile = job->profile;
    struct row_index *index = row_index_create(job->ranks, sizeof(uint32_t));
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        if (claims[thread].seen)
            row_index_add(index, &(struct rank){thread_process(profile, thread)->rank_plus_one - 1,
                                                .start_unix_us = UINT64_MAX});
    row_index_destroy(index);
    qsort(job_rank(job, 1), job_size(job), sizeof(struct rank), compare_ranks);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        struct rank key = {.number = thread_process(profile, thread)->rank_plus_one - 1};
        const struct rank *rank =
            bsearch(&key, job_rank(job, 1), job_size(job), sizeof key, compare_ranks);
        job->thread_ranks[thread] = rank ? rank - job_rank(job, 0) : 0;
    }
}

static bool outranks(struct claim claim, struct claim other)
{
    return claim.calls_mpi != other.calls_mpi ? claim.calls_mpi : claim.cpu_us > other.cpu_us;
}

static void appoint(struct job *job, struct post post)
{
    const struct profile_thread *thread = profile_thread(job->profile, post.leader);
    struct rank *rank = job_rank(job, post.row);
    job->leads[post.leader] = true;
    rank->process = rank->process ?: thread->process;
    rank->start_unix_us = MIN(rank->start_unix_us, thread->start_unix_us);
    rank->end_unix_us = MAX(rank->end_unix_us, thread->end_unix_us);
}

static void choose_leaders(struct job *job, const struct claim *claims)
{
    g_autoptr(GArray) posts = rows_create(sizeof(struct post));
    struct row_index *index = row_index_create(posts, offsetof(struct post, leader));
    for (uint32_t thread = 1; thread < job->profile->threads->len; thread++) {
        if (!claims[thread].seen)
            continue;
        struct post first = {job->thread_ranks[thread],
                             thread_process(job->profile, thread)->recording, thread};
        uint32_t number = row_index_add(index, &first);
        struct post *post = &g_array_index(posts, struct post, number);
        if (outranks(claims[thread], claims[post->leader]))
            post->leader = thread;
    }
    row_index_destroy(index);
    for (uint32_t number = 1; number < posts->len; number++)
        appoint(job, g_array_index(posts, struct post, number));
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
    if (sample->state == THREAD_RUNNING || sample->state == THREAD_WOKEN)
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

/* Each running sample puts its CPU time on one side or the other, as by a draw. Time without a
 * stack may have been on either. */
struct draws {
    double cpu_us;
    double work_us;
    double squares_us2;
    double unknown_us;
};

static void add_draw(struct draws *draws, const struct job *job,
                     const struct profile_sample *sample)
{
    double cpu_us = common_part(job, sample) * (double)sample->weight_us[MODE_CPU];
    if (!stack_has_code(job->profile, sample->stack)) {
        draws->unknown_us += common_part(job, sample) * (double)time_of(job, sample).work_us;
        return;
    }
    draws->cpu_us += cpu_us;
    draws->work_us += job->calls[sample->stack].stack ? 0 : cpu_us;
    draws->squares_us2 += cpu_us * cpu_us;
}

static void add_up(struct job *job)
{
    g_autofree struct draws *draws = g_new0(struct draws, job->ranks->len);
    for (uint32_t number = 1; number < job->profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(job->profile, number);
        uint32_t row = job_leader_of(job, sample);
        if (!row)
            continue;
        add_time(&job_rank(job, row)->whole, time_of(job, sample));
        add_time(&job_rank(job, row)->compared, job_compared_time(job, sample));
        add_draw(&draws[row], job, sample);
    }
    for (uint32_t row = 1; row <= job_size(job); row++) {
        double share = draws[row].work_us / MAX(draws[row].cpu_us, 1);
        job_rank(job, row)->variance_us2 = share * (1 - share) * draws[row].squares_us2;
        job_rank(job, row)->unknown_us = draws[row].unknown_us;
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
    g_autofree struct claim *claims = gather_claims(job);
    list_ranks(job, claims);
    choose_leaders(job, claims);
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
