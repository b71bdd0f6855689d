/* The threads of a profile as rows of a timeline. */
#pragma once

#include "symbolize/analysis/concurrency/activity.h"
#include "symbolize/analysis/sample_lists.h"

/* Time of threads, added up. */
struct thread_use {
    uint64_t activity_us[ACTIVITY_LIMIT];
    uint64_t work_us;      /* the CPU time of ACTIVITY_WORK */
    uint64_t core_wait_us; /* the part of ACTIVITY_WORK that had no core */
};

/* One thread, or several that are alike. */
struct track {
    uint32_t thread; /* the first */
    uint32_t thread_count;
    const char *name; /* with * for the numbers in which its threads' names differ */
    struct thread_use use;
    uint64_t list; /* its number in `samples` */
};

struct tracks {
    const struct profile *profile;
    GArray *rows; /* of struct track, in the order of their first threads */
    unsigned omitted_threads;
    uint8_t *activities; /* by sample */
    uint8_t *missed;     /* by sample: the activity for the time that its state does not explain */
    uint64_t *cpu_us;    /* by sample, without accounts */
    struct sample_lists samples;
    uint64_t *starts_us; /* by recording, on a line that has no gaps */
    uint64_t elapsed_us;
    struct text_pool *names;
};

/* Where there are more threads than a limit above 0, those that differ only in the numbers in their
 * names, and worked about as much, share a track. Of too many tracks the busiest stay. */
struct tracks *tracks_create(const struct profile *profile, unsigned limit);
void tracks_destroy(struct tracks *tracks);

static inline struct track *track_at(const struct tracks *tracks, unsigned index)
{
    return &g_array_index(tracks->rows, struct track, index);
}

/* What a track's threads did in each of `count` equal parts of the elapsed time. Free it with
 * g_free. */
struct thread_use *track_parts(const struct tracks *tracks, const struct track *track,
                               unsigned count);

uint64_t thread_use_alive_us(const struct thread_use *use);

/* The share of that for which the threads worked on a core, from 0 to 1. */
double thread_use_work_share(const struct thread_use *use);
