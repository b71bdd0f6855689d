#include "sampler/tracer/ticker.h"

#include "sampler/clock.h"
#include "sampler/tracer/census.h"
#include "sampler/tracer/locks.h"
#include "sampler/tracer/survey.h"

/* How often time and costs are reported, and an exit is looked for, whatever the rate. */
#define HEARTBEAT_NS (100 * NS_PER_MS)
/* After this long in which the reader has taken nothing, the last stacks no longer stand for what
 * the threads do. */
#define GAP_NS (500 * NS_PER_MS)
/* What a released thread takes to get back onto a core, which the tracer cannot see. */
#define RESUME_NS (50 * NS_PER_US)

void ticker_init(struct ticker *ticker, struct stopper *stopper, int64_t start_ns)
{
    const struct sampler_options *options = &stopper->config->options;
    *ticker = (struct ticker){
        .stopper = stopper,
        .roster = stopper->roster,
        .outbox = stopper->roster->outbox,
        .runners = g_ptr_array_new(),
        .reported_ns = start_ns,
        .charged_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
        .last_tick_ns = start_ns,
        .heartbeat_ns = start_ns + HEARTBEAT_NS,
    };
    schedule_init(&ticker->schedule, options->interval_ns, options->max_overhead, monotonic_ns());
    restraint_init(&ticker->restraint, options, ticker->outbox);
    kin_init(&ticker->kin);
    placement_init(&ticker->placement);
}

static int64_t pass_time(struct ticker *ticker, uint64_t taken, uint64_t dropped)
{
    int64_t now_ns = monotonic_ns();
    if (ticker->paused)
        return now_ns;
    int64_t elapsed_us = (now_ns - ticker->reported_ns) / NS_PER_US;
    ticker->reported_ns += elapsed_us * NS_PER_US;
    outbox_pass_time(ticker->outbox, (struct record_tick){elapsed_us, taken, dropped});
    return now_ns;
}

/* While the reader is behind, sampling waits for it. The target never does. */
static bool reader_is_behind(struct ticker *ticker, int64_t now_ns)
{
    bool behind = !outbox_is_empty(ticker->outbox);
    ticker->shortfall.ticks_unread += behind;
    if (behind && !ticker->in_gap &&
        now_ns - MAX(ticker->last_tick_ns, ticker->outbox->last_sent_ns) > GAP_NS) {
        outbox_log(ticker->outbox, "sampling pauses until the samples so far have been read");
        survey_open_gap(ticker->roster);
        ticker->in_gap = true;
    }
    if (!behind && ticker->in_gap)
        survey_close_gap(ticker->roster);
    ticker->in_gap &= behind;
    return behind;
}

/* A tick costs a thread its pause, and costs all of them the tracer's CPU time. Where the tracer
 * competes with them, so do the unwinding and their own side of each stop, which take as long
 * again. */
static void charge_tick(struct ticker *ticker, bool competing)
{
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t shared_ns =
        (cpu_ns - ticker->charged_cpu_ns) * (competing ? 2 : 1) / ticker->placement.cores;
    int64_t pause_ns = ticker->stopper->longest_pause_ns;
    int64_t cost_ns = MAX(shared_ns, pause_ns ? pause_ns + RESUME_NS : 0);
    ticker->charged_cpu_ns = cpu_ns;
    ticker->stopper->longest_pause_ns = 0;
    if (ticker->schedule.budget == 0)
        return;
    uint64_t dropped = schedule_charge(&ticker->schedule, cost_ns, monotonic_ns());
    if (dropped && !ticker->shortfall.ticks_over_budget)
        outbox_log(ticker->outbox, "a tick cost %.0f us, so ticks are dropped to keep the budget",
                   (double)cost_ns / NS_PER_US);
    ticker->shortfall.ticks_over_budget += dropped;
    outbox_pass_time(ticker->outbox, (struct record_tick){.dropped = dropped});
}

static void survey(struct ticker *ticker, int64_t now_ns)
{
    ticker->last_tick_ns = now_ns;
    stopper_prune(ticker->stopper);
    g_ptr_array_set_size(ticker->runners, 0);
    census_take(ticker->roster, &ticker->kin, &ticker->stopper->config->options, ticker->runners);
    restraint_apply(&ticker->restraint, ticker->roster, ticker->runners);
    if (ticker->roster->ticks > 2)
        return;
    /* The first two ticks read every sleeper. That is the cost of attaching, and says nothing about
     * the ticks to come: with thousands of threads the budget would take a minute to pay it off. */
    ticker->last_tick_ns = monotonic_ns();
    ticker->charged_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

void ticker_complete_tick(struct ticker *ticker)
{
    bool precise = ticker->stopper->config->options.precise;
    for (unsigned index = 0; precise && index < ticker->runners->len; index++) {
        struct thread *thread = ticker->runners->pdata[index];
        thread->is_apart = placement_is_apart(&ticker->placement, thread);
    }
    stopper_stop(ticker->stopper, ticker->runners, ticker->last_tick_ns);
    locks_report(ticker->roster);
}

static bool any_without_threads(const struct roster *roster)
{
    for (unsigned index = 0; index < roster->processes->len; index++) {
        const struct process *process = roster->processes->pdata[index];
        if (!process->ended && process->live_threads == 0)
            return true;
    }
    return false;
}

/* These two tell whether the tracer competed with the target for a core. */
static bool sample_from_afar(struct ticker *ticker, int64_t now_ns)
{
    /* First, since a thread may fall asleep in any time between the survey and its stop. */
    stopper_rehearse(ticker->stopper, ticker->runners);
    survey(ticker, now_ns);
    ticker_complete_tick(ticker);
    return placement_avoid(&ticker->placement, ticker->runners);
}

static bool sample_precisely(struct ticker *ticker)
{
    placement_join(&ticker->placement, ticker->roster);
    survey(ticker, monotonic_ns());
    ticker_complete_tick(ticker);
    placement_choose_guide(&ticker->placement, ticker->runners);
    return true;
}

static void tick(struct ticker *ticker, int64_t now_ns)
{
    pass_time(ticker, 0, schedule_advance(&ticker->schedule, now_ns));
    bool taken = !reader_is_behind(ticker, now_ns);
    pass_time(ticker, taken, !taken);
    bool competing = false;
    if (taken && ticker->stopper->config->options.precise)
        competing = sample_precisely(ticker);
    else if (taken)
        competing = sample_from_afar(ticker, now_ns);
    charge_tick(ticker, competing);
    if (any_without_threads(ticker->roster))
        roster_account(ticker->roster);
}

static void report_cost(struct ticker *ticker)
{
    struct record record = {RECORD_COST, .cost = ticker->stopper->repairer.cost};
    int64_t cpu_us = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_US;
    record.cost.profiler_cpu_us = cpu_us - ticker->reported_cpu_us;
    ticker->reported_cpu_us = cpu_us;
    ticker->stopper->repairer.cost = (struct record_cost){0};
    outbox_add_record(ticker->outbox, &record);
}

static void heartbeat(struct ticker *ticker)
{
    ticker->heartbeat_ns = pass_time(ticker, 0, 0) + HEARTBEAT_NS;
    if (ticker->paused ? !outbox_is_empty(ticker->outbox) : ticker->in_gap)
        return;
    roster_account(ticker->roster);
    if (!ticker->paused)
        report_cost(ticker);
}

int64_t ticker_due_ns(const struct ticker *ticker)
{
    return MIN(ticker->paused ? INT64_MAX : ticker->schedule.due_ns, ticker->heartbeat_ns);
}

void ticker_run(struct ticker *ticker)
{
    int64_t now_ns = monotonic_ns();
    if (!ticker->paused && now_ns >= ticker->schedule.due_ns)
        tick(ticker, now_ns);
    if (now_ns >= ticker->heartbeat_ns)
        heartbeat(ticker);
}

void ticker_pause(struct ticker *ticker)
{
    if (ticker->roster->ticks > 0) {
        pass_time(ticker, 0, 0);
        roster_account(ticker->roster);
        report_cost(ticker);
    }
    ticker->paused = true;
    outbox_add_record(ticker->outbox, &(struct record){.type = RECORD_PAUSE});
}

static void skip_time(void *tid G_GNUC_UNUSED, void *thread, void *unused G_GNUC_UNUSED)
{
    thread_skip_time(thread);
}

/* Before the clock goes on, a survey finds who has come and gone, and the accounts are evened. */
int64_t ticker_resume(struct ticker *ticker)
{
    const struct sampler_options *options = &ticker->stopper->config->options;
    int64_t paused_at_ns = ticker->reported_ns, now_ns = monotonic_ns();
    outbox_add_record(
        ticker->outbox,
        &(struct record){RECORD_RESUME, .resume = {(now_ns - paused_at_ns) / NS_PER_US}});
    survey(ticker, now_ns);
    roster_account(ticker->roster);
    g_hash_table_foreach(ticker->roster->threads, skip_time, NULL);
    report_cost(ticker);
    ticker->paused = ticker->in_gap = false;
    ticker->charged_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    ticker->reported_ns = monotonic_ns();
    int64_t stood_ns = ticker->reported_ns - paused_at_ns;
    schedule_deinit(&ticker->schedule);
    schedule_init(&ticker->schedule, options->interval_ns, options->max_overhead,
                  ticker->reported_ns);
    schedule_advance(&ticker->schedule, ticker->reported_ns);
    ticker_begin_tick(ticker);
    ticker_complete_tick(ticker);
    return stood_ns;
}

void ticker_begin_tick(struct ticker *ticker)
{
    survey(ticker, pass_time(ticker, 1, 0));
}

void ticker_pass_time(struct ticker *ticker)
{
    if (!ticker->stopper->config->options.single_moment)
        pass_time(ticker, 0, 0);
}

void ticker_end(struct ticker *ticker, enum end_reason reason)
{
    ticker_pass_time(ticker);
    if (ticker->stopper->config->options.single_moment)
        outbox_pass_time(ticker->outbox, (struct record_tick){.elapsed_us = 1});
    if (ticker->in_gap)
        survey_close_gap(ticker->roster);
    roster_close(ticker->roster);
    report_cost(ticker);
    outbox_add_record(ticker->outbox, &(struct record){RECORD_END, .end = {reason}});
}
