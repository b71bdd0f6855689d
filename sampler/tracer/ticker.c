#include "sampler/tracer/ticker.h"

#include "lib/base/clock.h"
#include "sampler/target/cgroup/cgroup.h"
#include "sampler/tracer/account/locks.h"
#include "sampler/tracer/plan/choose.h"
#include "sampler/tracer/stop/hold_watchdog.h"
#include "sampler/tracer/tasks/exits.h"

/* The scan comes this long after the tick, when the stoppers are done. */
#define SCAN_DELAY_NS (500 * NS_PER_US)
/* How often time and costs are reported, and an exit is looked for, whatever the rate. */
#define HEARTBEAT_NS (100 * NS_PER_MS)
/* When the recorder has taken nothing for this long, the last stacks no longer show what the
 * threads do, and their time becomes unsampled. */
#define GAP_NS (500 * NS_PER_MS)
/* What a thread takes to leave its core and to get back onto one, which the tracer cannot see. */
#define SWITCHES_NS (50 * NS_PER_US)
#define STALL_NS (5 * NS_PER_MS)

static void publish(struct ticker *ticker, struct tick tick, const GPtrArray *threads,
                    bool gives_orders)
{
    cores_refresh(&ticker->stoppers.cores);
    struct plan *plan = plan_create(&ticker->schedule, tick, ticker->stoppers.cores.count);
    if (threads)
        choose_stops(&ticker->scan.poller, &ticker->stoppers, threads, gives_orders, plan);
    stoppers_publish(&ticker->stoppers, plan);
}

static void publish_progress(void *context)
{
    struct ticker *ticker = context;
    if (!ticker->paused && !ticker->options->single_moment)
        publish(ticker, ticker->scan.poller.tick, ticker->scan.active, false);
}

static void start_schedule(struct ticker *ticker)
{
    int64_t now_ns = monotonic_ns();
    ticker->schedule.start_ns = now_ns;
    ticker->schedule.rate = 1;
    ticker->next = schedule_next(&ticker->schedule, now_ns - 1);
    ticker->counted_intervals = 0;
    ticker->charged_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    budget_init(&ticker->budget, ticker->options->max_overhead, ticker->schedule.interval_ns,
                now_ns);
}

bool ticker_init(struct ticker *ticker, const struct tracer_config *config,
                 struct task_table *table, int64_t start_ns)
{
    const struct sampler_options *options = &config->options;
    *ticker = (struct ticker){
        .options = options,
        .table = table,
        .outbox = table->outbox,
        .schedule = {.end_ns = options->duration_ns ? start_ns + options->duration_ns : INT64_MAX,
                     .interval_ns = options->interval_ns,
                     .seed = g_random_int()},
        .scanned_ns = start_ns,
        .heartbeat_ns = start_ns + HEARTBEAT_NS,
    };
    ticker->outbox->clock_ns = start_ns;
    if (!scan_init(&ticker->scan, table, options) || !stoppers_init(&ticker->stoppers, config) ||
        !hold_watchdog_start(&ticker->stoppers))
        return false;
    ticker->scan.on_progress = publish_progress;
    ticker->scan.context = ticker;
    double cores = CPU_COUNT(&ticker->stoppers.cores.allowed) ?: CPU_SETSIZE,
           quota = cgroup_quota_cores(getpid());
    ticker->budget_cores = quota > 0 ? MIN(quota, cores) : cores;
    start_schedule(ticker);
    return true;
}

/* Moves the clock to a tick. The intervals since the last one that was counted were dropped. */
static void count_tick(struct ticker *ticker, int64_t tick_ns, bool taken)
{
    if (ticker->paused || tick_ns <= ticker->counted_ns)
        return;
    uint64_t intervals = schedule_intervals(&ticker->schedule, tick_ns);
    uint64_t passed =
        ticker->options->single_moment ? 1 : MAX(intervals - ticker->counted_intervals, 1);
    ticker->counted_ns = tick_ns;
    ticker->counted_intervals = intervals;
    ticker->shortfall.ticks_over_budget += ticker->schedule.rate < 1 ? passed - 1 : 0;
    outbox_pass_time(ticker->outbox, tick_ns, taken, passed - taken);
}

/* The stoppers keep to the schedule while the main thread is late, and those ticks count too. */
static void collect(struct ticker *ticker, int64_t before_ns)
{
    for (struct stop_result *result;
         (result = stoppers_next_result(&ticker->stoppers, before_ns));) {
        count_tick(ticker, result->tick.time_ns, true);
        stop_result_account(ticker->table, &ticker->stoppers, result, &ticker->totals);
        stop_result_destroy(&ticker->stoppers.queue, result);
    }
}

void ticker_collect(struct ticker *ticker)
{
    collect(ticker, INT64_MAX);
}

void ticker_pass_time(struct ticker *ticker)
{
    ticker_collect(ticker);
    if (!ticker->paused && !ticker->options->single_moment)
        outbox_pass_time(ticker->outbox, monotonic_ns(), 0, 0);
}

static void for_each_thread(struct ticker *ticker, void (*visit)(struct poller *, struct thread *))
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, ticker->table->threads);
    for (void *thread; g_hash_table_iter_next(&threads, NULL, &thread);)
        visit(&ticker->scan.poller, thread);
}

static void set_gap(struct ticker *ticker, bool in_gap)
{
    if (in_gap == ticker->in_gap)
        return;
    ticker->in_gap = in_gap;
    ticker->scan.poller.tick.time_ns = ticker->outbox->clock_ns;
    if (in_gap)
        outbox_log(ticker->outbox, "sampling pauses until the samples so far have been read");
    for_each_thread(ticker, in_gap ? thread_poll_open_gap : thread_poll_close_gap);
}

/* A tick costs one thread its pause, and costs all threads the tracer's CPU time. Where no core is
 * idle, the unwinding and the threads' own side of each stop add about half as much again. */
static void charge_tick(struct ticker *ticker)
{
    const struct cores *cores = &ticker->stoppers.cores;
    int64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID),
            search_ns = atomic_exchange(&ticker->stoppers.queue.longest_search_ns, 0),
            pause_ns = MAX(ticker->totals.longest_pause_ns, search_ns);
    /* A host that stalls the whole machine would have done so without the stop. */
    if (pause_ns > STALL_NS)
        pause_ns = MAX(pause_ns - cores_recent_steal_ns(cores, monotonic_ns()), STALL_NS);
    double shared_ns = (double)(cpu_ns - ticker->charged_cpu_ns) / ticker->budget_cores;
    if (cores->measured_ns && placement_spare_cores(cores->use, cores->count) == 0)
        shared_ns *= 1.5;
    /* The first two ticks read every sleeper. That is the cost of attaching, and says nothing about
     * the ticks to come: with thousands of threads the budget would take a minute to pay it off. */
    int64_t cost_ns = MAX(ticker->table->ticks > 2 ? (int64_t)shared_ns : 0,
                          pause_ns ? pause_ns + SWITCHES_NS : 0);
    ticker->charged_cpu_ns = cpu_ns;
    ticker->totals.longest_pause_ns = 0;
    bool was_within = ticker->schedule.rate == 1 && !ticker->shortfall.ticks_over_budget;
    ticker->schedule.rate = budget_charge(&ticker->budget, cost_ns, monotonic_ns());
    if (was_within && ticker->schedule.rate < 1)
        outbox_log(ticker->outbox, "a tick cost %.0f us, so ticks are dropped to keep the budget",
                   (double)cost_ns / NS_PER_US);
}

void ticker_begin_tick(struct ticker *ticker, struct tick tick)
{
    collect(ticker, tick.time_ns);
    count_tick(ticker, tick.time_ns, true);
    scan_run(&ticker->scan, tick);
    ticker->scanned_ns = monotonic_ns();
}

/* A thread may have run at the tick and be asleep at the scan. Both samples count. The one from the
 * tick is sent last, so that it is the one shown beside the other threads' stacks. */
void ticker_complete_tick(struct ticker *ticker, struct tick tick)
{
    collect(ticker, tick.time_ns + 1);
    locks_report(&ticker->scan.poller);
    charge_tick(ticker);
    publish(ticker, tick, ticker->scan.active, true);
}

static bool any_without_threads(const struct task_table *table)
{
    for (unsigned index = 0; index < table->processes->len; index++) {
        const struct process *process = table->processes->pdata[index];
        if (!process->ended && process->live_threads == 0)
            return true;
    }
    return false;
}

/* While the recorder is far behind, ticks are dropped. The target is never made to wait. */
static void drop_tick(struct ticker *ticker, struct tick tick)
{
    collect(ticker, tick.time_ns + 1);
    ticker->shortfall.ticks_unread += tick.time_ns > ticker->counted_ns;
    count_tick(ticker, tick.time_ns, false);
    publish(ticker, tick, NULL, false);
    if (tick.time_ns - MAX(ticker->scanned_ns, ticker->outbox->last_sent_ns) > GAP_NS)
        set_gap(ticker, true);
}

static int64_t scan_delay_ns(const struct ticker *ticker)
{
    return ticker->next.time_ns == ticker->schedule.start_ns
               ? 0
               : MIN(SCAN_DELAY_NS, ticker->next.period_ns / 2);
}

static void take_tick(struct ticker *ticker, int64_t now_ns)
{
    /* If it is late, it scans for the last tick that has passed. */
    struct tick tick = ticker->next;
    int64_t passed_ns = now_ns - scan_delay_ns(ticker);
    for (struct tick later;
         ticker->table->ticks > 0 &&
         (later = schedule_next(&ticker->schedule, tick.time_ns)).time_ns <= passed_ns;)
        tick = later;
    if (outbox_is_full(ticker->outbox)) {
        drop_tick(ticker, tick);
    } else {
        if (ticker->in_gap)
            outbox_pass_time(ticker->outbox, tick.time_ns, 0, 0);
        set_gap(ticker, false);
        ticker_begin_tick(ticker, tick);
        ticker_complete_tick(ticker, tick);
    }
    ticker->next = schedule_next(&ticker->schedule, tick.time_ns);
    if (any_without_threads(ticker->table))
        exits_account(ticker->table);
}

static void report_cost(struct ticker *ticker)
{
    struct record record = {RECORD_COST, .cost = ticker->totals.cost};
    int64_t cpu_us = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_US;
    record.cost.profiler_cpu_us = cpu_us - ticker->reported_cpu_us;
    ticker->reported_cpu_us = cpu_us;
    ticker->totals.cost = (struct record_cost){0};
    outbox_add_record(ticker->outbox, &record);
}

static void heartbeat(struct ticker *ticker)
{
    ticker->heartbeat_ns = monotonic_ns() + HEARTBEAT_NS;
    if (ticker->paused ? outbox_is_full(ticker->outbox) : ticker->in_gap)
        return;
    exits_account_cheaply(ticker->table);
    if (!ticker->paused)
        report_cost(ticker);
}

static int64_t tick_due_ns(const struct ticker *ticker)
{
    return ticker->paused || ticker->next.time_ns == NO_TICK
               ? INT64_MAX
               : ticker->next.time_ns + scan_delay_ns(ticker);
}

/* A heartbeat goes with a tick if one comes soon enough. */
int64_t ticker_due_ns(const struct ticker *ticker)
{
    int64_t due_ns = tick_due_ns(ticker);
    return due_ns - ticker->heartbeat_ns < HEARTBEAT_NS / 2 ? due_ns : ticker->heartbeat_ns;
}

void ticker_run(struct ticker *ticker)
{
    int64_t now_ns = monotonic_ns();
    if (now_ns < ticker_due_ns(ticker))
        return;
    if (now_ns >= tick_due_ns(ticker))
        take_tick(ticker, now_ns);
    else
        ticker_pass_time(ticker);
    if (now_ns >= ticker->heartbeat_ns)
        heartbeat(ticker);
}

void ticker_pause(struct ticker *ticker)
{
    if (ticker->table->ticks > 0) {
        publish(ticker, ticker->next, NULL, false);
        ticker_pass_time(ticker);
        exits_account(ticker->table);
        report_cost(ticker);
    }
    ticker->paused = true;
    outbox_add_record(ticker->outbox, &(struct record){.type = RECORD_PAUSE});
}

static void skip_time(struct poller *poller G_GNUC_UNUSED, struct thread *thread)
{
    thread_accounts_skip(thread);
}

/* Before the clock goes on, a scan finds the threads that have come and gone, and what the accounts
 * gained in the pause is discarded. */
void ticker_resume(struct ticker *ticker)
{
    int64_t paused_at_ns = ticker->outbox->clock_ns, now_ns = monotonic_ns();
    outbox_add_record(
        ticker->outbox,
        &(struct record){RECORD_RESUME, .resume = {(now_ns - paused_at_ns) / NS_PER_US}});
    ticker_begin_tick(ticker, (struct tick){now_ns, ticker->schedule.interval_ns});
    exits_account(ticker->table);
    for_each_thread(ticker, skip_time);
    report_cost(ticker);
    ticker->paused = ticker->in_gap = false;
    start_schedule(ticker);
    ticker->outbox->clock_ns = ticker->schedule.start_ns;
    ticker->schedule.end_ns +=
        MIN(ticker->schedule.start_ns - paused_at_ns, INT64_MAX - ticker->schedule.end_ns);
    struct tick tick = ticker->next;
    ticker_begin_tick(ticker, tick);
    ticker_complete_tick(ticker, tick);
    ticker->next = schedule_next(&ticker->schedule, tick.time_ns);
}

void ticker_end(struct ticker *ticker, enum end_reason reason)
{
    publish(ticker, ticker->next, NULL, false);
    ticker_pass_time(ticker);
    if (ticker->options->single_moment)
        outbox_pass_time(ticker->outbox, ticker->outbox->clock_ns + NS_PER_US, 0, 0);
    set_gap(ticker, false);
    exits_close_all(ticker->table);
    report_cost(ticker);
    outbox_add_record(ticker->outbox, &(struct record){RECORD_END, .end = {reason}});
}
