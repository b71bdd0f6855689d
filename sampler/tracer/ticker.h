/* The main thread's part of each tick, which comes just after the stoppers': it scans, takes their
 * results, and makes the next plan. It also keeps the recording's clock and the budget. */
#pragma once

#include "sampler/tracer/account/stop_results.h"
#include "sampler/tracer/plan/budget.h"
#include "sampler/tracer/scan/scan.h"

struct ticker {
    const struct sampler_options *options;
    struct task_table *table;
    struct outbox *outbox;
    struct schedule schedule; /* its end is the recording's */
    struct budget budget;
    double budget_cores; /* over which the tracer's CPU time is spread */
    struct scan scan;
    struct stoppers stoppers;
    struct stop_totals totals;
    struct sampler_shortfall shortfall;
    struct tick next;
    int64_t counted_ns;         /* the last tick that the records have counted, */
    uint64_t counted_intervals; /* and how many intervals had begun by then */
    int64_t reported_cpu_us;
    int64_t charged_cpu_ns;
    int64_t scanned_ns;
    int64_t heartbeat_ns;
    bool in_gap;
    bool paused;
};

/* The recording's clock starts at start_ns. False, with errno set, if the stoppers cannot start. */
bool ticker_init(struct ticker *ticker, const struct tracer_config *config,
                 struct task_table *table, int64_t start_ns);

/* When ticker_run next has something to do. */
int64_t ticker_due_ns(const struct ticker *ticker);

void ticker_run(struct ticker *ticker);

/* Together these take a tick outside the schedule. In between, the caller may say which samples are
 * to be kept. */
void ticker_begin_tick(struct ticker *ticker, struct tick tick);
void ticker_complete_tick(struct ticker *ticker, struct tick tick);

/* Takes the results that the stoppers have so far. */
void ticker_collect(struct ticker *ticker);

/* Stops the clock where it is. Until it is resumed, ticker_run only looks for exits. */
void ticker_pause(struct ticker *ticker);

/* Takes a tick at once, and delays the end by the length of the pause. */
void ticker_resume(struct ticker *ticker);

/* Brings the recording's clock up to now, unless it is of a single moment. */
void ticker_pass_time(struct ticker *ticker);

/* Closes the accounts, and adds the last record. */
void ticker_end(struct ticker *ticker, enum end_reason reason);
