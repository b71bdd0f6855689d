/* Chooses the threads that a tick polls, so that thousands of sleepers cost little. */
#pragma once

#include "sampler/tracer/scan/thread_poll.h"
#include "sampler/tracer/tasks/children.h"

struct scan {
    struct poller poller;
    struct group group;
    struct children children;
    GPtrArray *active;  /* the threads that have run lately, or want a stop */
    GPtrArray *dormant; /* of the process being scanned */
    unsigned core_count;
    /* Called during a long scan when `active` has grown, so that the stoppers can begin on those
     * threads. */
    void (*on_progress)(void *context);
    void *context;
    int64_t progress_ns;
};

/* False, with errno set, if there is no memory. */
bool scan_init(struct scan *scan, struct task_table *table, const struct sampler_options *options);

/* Polls every thread that may have run, old or new. Beside very many sleepers, one that wakes or is
 * born may be noticed some ticks late. So may the first sleep of one of many busy threads. */
void scan_run(struct scan *scan, struct tick tick);
