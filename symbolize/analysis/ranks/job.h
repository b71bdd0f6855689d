/* The ranks of a parallel job, and how each divided its time.
 *
 * A rank can have several processes, as behind a wrapper script, and many threads. Its time is that
 * of its leading thread, of which it has one in each recording: the busiest of those that were seen
 * in MPI, or else of all. */
#pragma once

#include "symbolize/analysis/ranks/mpi_calls.h"

struct rank_time {
    uint64_t work_us;          /* outside MPI, on a core or asleep */
    uint64_t core_wait_us;     /* outside MPI, waiting for a core */
    uint64_t communication_us; /* inside MPI, in any state */
};

struct rank {
    uint32_t number;
    uint32_t row;
    uint32_t process; /* of its first leading thread */
    uint32_t group;   /* from 1, once group_ranks has run */
    uint64_t start_unix_us;
    uint64_t end_unix_us;
    struct rank_time whole;
    struct rank_time compared; /* within the job's common time */
    double variance_us2;       /* that sampling gives compared.work_us */
    double unknown_us;         /* that is left out of it because it has no stack */
};

struct job {
    const struct profile *profile;
    struct frame_walk *calls; /* from find_mpi_calls */
    GArray *ranks;            /* rows from 1, by rising number */
    uint32_t *thread_ranks;   /* by thread, its row or 0 */
    bool *leads;              /* by thread */
    /* The time in which every rank was recorded. If there is none, it is all time. */
    uint64_t from_unix_us;
    uint64_t to_unix_us;
    bool overlaps;
};

/* Of the ranks that a slice has kept; there may be none. */
void job_init(struct job *job, const struct profile *profile);
void job_deinit(struct job *job);

static inline uint32_t job_size(const struct job *job)
{
    return job->ranks->len - 1;
}

static inline struct rank *job_rank(const struct job *job, uint32_t row)
{
    return &g_array_index(job->ranks, struct rank, row);
}

/* The row of the rank whose leading thread this is a sample of; else 0. */
static inline uint32_t job_leader_of(const struct job *job, const struct profile_sample *sample)
{
    return job->leads[sample->thread] && !sample->left_out ? job->thread_ranks[sample->thread] : 0;
}

/* What a sample adds to a rank's compared time. */
struct rank_time job_compared_time(const struct job *job, const struct profile_sample *sample);

/* The mean of the whole times of a group's ranks, or of all for 0. */
struct rank_time mean_rank_time(const struct job *job, uint32_t group);
