/* Takes the ticks, keeps the recording's clock, and accounts for what ticks cost. */
#pragma once

#include "sampler/tracer/kin.h"
#include "sampler/tracer/placement.h"
#include "sampler/tracer/restraint.h"
#include "sampler/tracer/schedule.h"
#include "sampler/tracer/stop.h"

struct ticker {
    struct stopper *stopper;
    struct roster *roster;
    struct outbox *outbox;
    struct schedule schedule;
    struct restraint restraint;
    struct kin kin;
    struct placement placement;
    struct sampler_shortfall shortfall;
    GPtrArray *runners;
    int64_t reported_ns; /* the time that the records have reached */
    int64_t reported_cpu_us;
    int64_t charged_cpu_ns;
    int64_t last_tick_ns;
    int64_t heartbeat_ns;
    bool in_gap;
    bool paused;
};

/* The recording's clock starts at start_ns. */
void ticker_init(struct ticker *ticker, struct stopper *stopper, int64_t start_ns);

/* When ticker_run next has something to do. */
int64_t ticker_due_ns(const struct ticker *ticker);

void ticker_run(struct ticker *ticker);

/* A tick outside the schedule and the budget. In between, the caller may take threads out of the
 * runners, which are about to be stopped. */
void ticker_begin_tick(struct ticker *ticker);
void ticker_complete_tick(struct ticker *ticker);

/* Stops the clock where it is. Until it is resumed, ticker_run only looks for exits. */
void ticker_pause(struct ticker *ticker);

/* Takes a tick at once. Returns for how long the clock stood. */
int64_t ticker_resume(struct ticker *ticker);

/* Brings the recording's clock up to now, unless it is of a single moment. */
void ticker_pass_time(struct ticker *ticker);

/* Closes the accounts, and adds the last record. */
void ticker_end(struct ticker *ticker, enum end_reason reason);
