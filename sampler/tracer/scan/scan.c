#include "sampler/tracer/scan/scan.h"

#include "lib/base/clock.h"
#include "sampler/tracer/plan/choose.h"
#include "sampler/tracer/tasks/exits.h"
#include "sampler/tracer/tasks/titles.h"

/* The kernel computes a process's clock from all its threads, at about 0.25 us each. So each
 * dormant thread delays the next reading by this much, which bounds the cost. */
#define BACKOFF_A_THREAD_NS (100 * NS_PER_US)
/* Where there are many busy threads, each delays their next poll by this much. */
#define BACKOFF_A_BUSY_THREAD_NS (1500 * NS_PER_US)
#define LONGEST_BACKOFF_NS (100 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (2 * NS_PER_MS)

enum {
    /* A thread is dormant after so many ticks without running, or if it was never seen to run. */
    DORMANT_TICKS = 100,
    /* Up to so many dormant or busy threads are polled at every tick. A thread that has only just
     * got a core does not show in its process's clock yet. */
    FEW_DORMANT = 32,
    FEW_BUSY = 8,
    /* With more processes, dormant threads are polled only if their process's clock has moved. */
    FEW_PROCESSES = 32,
    /* With fewer dormant threads than this there is no back-off. */
    MANY_DORMANT = 500,
    /* Among so many processes, one whose threads are all dormant backs off as a thread would. */
    MANY_PROCESSES = 128,
};

bool scan_init(struct scan *scan, struct task_table *table, const struct sampler_options *options)
{
    *scan = (struct scan){.active = g_ptr_array_new(),
                          .dormant = g_ptr_array_new(),
                          .core_count = g_get_num_processors()};
    group_init(&scan->group, options);
    children_init(&scan->children, &scan->group);
    return poller_init(&scan->poller, table, options);
}

/* Whether the thread has slept for so long that it is not expected to run. */
static bool thread_is_dormant(const struct task_table *table, const struct thread *thread)
{
    const struct thread_poll *poll = &thread->poll;
    return thread->sample.is_current && poll->state != THREAD_RUNNING &&
           !thread_is_claimed(thread) &&
           (!poll->has_moved || table->ticks - poll->moved_tick >= DORMANT_TICKS);
}

static void report_progress(struct scan *scan)
{
    if (!scan->progress_ns || monotonic_ns() < scan->progress_ns)
        return;
    scan->progress_ns = 0;
    scan->on_progress(scan->context);
}

/* Returns what its clock has gained. */
static int64_t visit(struct scan *scan, struct thread *thread)
{
    struct task_table *table = scan->poller.table;
    uint64_t before_ns = thread->poll.clock.cpu_ns;
    if (thread_poll(&scan->poller, thread))
        thread->process->moved_tick = table->ticks;
    if (thread_is_dormant(table, thread)) {
        task_close_idle_files(&thread->task);
        choose_forget(thread);
    } else if (!thread->ended) {
        g_ptr_array_add(scan->active, thread);
    }
    outbox_send_if_large(table->outbox);
    report_progress(scan);
    return (int64_t)(thread->poll.clock.cpu_ns - before_ns);
}

/* Whether the thread is runnable, did not sleep between its last two samples, and is sampled by the
 * stoppers. */
static bool is_busy(const struct thread *thread)
{
    const struct thread_poll *poll = &thread->poll;
    return !thread->ended && poll->state == THREAD_RUNNING && !poll->is_unsure &&
           thread->choice.is_candidate && thread->accounts.sleeps != UNKNOWN_SLEEPS &&
           !thread->accounts.has_slept;
}

/* A process's clock is the sum of its threads' clocks, including those of exited threads. So if the
 * threads that were read explain all that it has gained, no other can have run. The process's clock
 * is read first. What threads gain after that can hide a gain, but only until the next tick. */
static bool is_explained(const struct process *process, int64_t clocks_ns)
{
    return process->accounts.read_ns - clocks_ns <= process->scan.unexplained_ns;
}

static void visit_known_threads(struct scan *scan, struct process *process)
{
    int64_t clocks_ns = 0, now_ns = monotonic_ns();
    bool polls_busy = now_ns >= process->scan.busy_backoff_end_ns;
    unsigned busy = 0;
    g_ptr_array_set_size(scan->dormant, 0);
    for (unsigned index = 0; index < process->threads->len; index++) {
        struct thread *thread = process->threads->pdata[index];
        if (thread_is_dormant(scan->poller.table, thread) && !thread->choice.handle)
            g_ptr_array_add(scan->dormant, thread);
        else if (polls_busy || !is_busy(thread))
            visit(scan, thread);
        else
            g_ptr_array_add(scan->active, thread);
        busy += is_busy(thread);
        clocks_ns += (int64_t)thread->poll.clock.cpu_ns;
    }
    if (polls_busy && busy > MAX(FEW_BUSY, scan->core_count))
        process->scan.busy_backoff_end_ns =
            now_ns + MIN(busy * BACKOFF_A_BUSY_THREAD_NS, LONGEST_BACKOFF_NS);
    const struct task_table *table = scan->poller.table;
    if ((scan->dormant->len > FEW_DORMANT && (!polls_busy || is_explained(process, clocks_ns))) ||
        (table->processes->len > FEW_PROCESSES && process->moved_tick != table->ticks))
        return;
    for (unsigned index = 0; index < scan->dormant->len; index++)
        clocks_ns += visit(scan, scan->dormant->pdata[index]);
    /* A thread that runs during the readings makes the difference too small, never too large. */
    if (polls_busy)
        process->scan.unexplained_ns =
            MAX(process->accounts.read_ns - clocks_ns, process->scan.unexplained_ns);
}

struct listing {
    struct scan *scan;
    struct process *process;
    GPtrArray *sleepers;
};

static void visit_new(struct scan *scan, struct thread *thread)
{
    visit(scan, thread);
    thread->process->scan.unexplained_ns -= (int64_t)thread->poll.clock.cpu_ns;
}

/* The running threads go first, and the stoppers begin on them while the sleepers are read. */
static void add_thread(void *context, pid_t tid)
{
    const struct listing *listing = context;
    struct scan *scan = listing->scan;
    struct thread *thread = task_table_add_thread(scan->poller.table, listing->process, tid);
    if (thread && thread->poll.state == THREAD_RUNNING) {
        scan->progress_ns = scan->progress_ns ?: monotonic_ns() + PROGRESS_PERIOD_NS;
        visit_new(scan, thread);
    } else if (thread) {
        g_ptr_array_add(listing->sleepers, thread);
        report_progress(scan);
    }
}

static void visit_new_threads(struct scan *scan, struct process *process)
{
    g_autoptr(GPtrArray) sleepers = g_ptr_array_new();
    task_table_list_threads(scan->poller.table, process, add_thread,
                            &(struct listing){scan, process, sleepers});
    for (unsigned index = 0; index < sleepers->len; index++)
        visit_new(scan, sleepers->pdata[index]);
}

static void begin_backoff(const struct task_table *table, struct process *process, unsigned dormant)
{
    void **threads = process->threads->pdata;
    unsigned active = 0;
    for (unsigned index = 0; index < process->threads->len; index++) {
        struct thread *thread = threads[index];
        if (thread_is_dormant(table, thread))
            continue;
        threads[index] = threads[active];
        threads[active++] = thread;
    }
    process->scan.active_threads = active;
    process->scan.backoff_end_ns =
        monotonic_ns() + MIN(dormant * BACKOFF_A_THREAD_NS, LONGEST_BACKOFF_NS);
}

static void scan_process(struct scan *scan, struct process *process)
{
    const struct task_table *table = scan->poller.table;
    const struct sampler_options *options = scan->poller.options;
    if (monotonic_ns() < process->scan.backoff_end_ns) {
        for (unsigned index = 0; index < MIN(process->scan.active_threads, process->threads->len);
             index++)
            visit(scan, process->threads->pdata[index]);
        process->scan.moved_in_backoff |= process->moved_tick == table->ticks;
        return;
    }
    if (process_accounts_read(process) || !process->listed || process->scan.moved_in_backoff)
        process->moved_tick = table->ticks;
    process->scan.moved_in_backoff = false;
    /* The known threads go first: one that has ended may have hidden a new one in the count. */
    visit_known_threads(scan, process);
    if (process->moved_tick == table->ticks)
        visit_new_threads(scan, process);
    if (options->single_moment)
        return;
    if (scan->dormant->len >= MANY_DORMANT)
        begin_backoff(table, process, scan->dormant->len);
    else if (table->processes->len >= MANY_PROCESSES && process->moved_tick != table->ticks &&
             scan->dormant->len == process->threads->len)
        begin_backoff(table, process, table->processes->len);
}

/* Merely to look further into each of a thousand such processes would miss the cache often. */
static bool can_be_skipped(const struct task_table *table, const struct process *process,
                           int64_t now_ns)
{
    return table->processes->len >= MANY_PROCESSES && process->scan.active_threads == 0 &&
           now_ns < process->scan.backoff_end_ns;
}

void scan_run(struct scan *scan, struct tick tick)
{
    struct task_table *table = scan->poller.table;
    table->ticks++;
    table->tick_ns = tick.time_ns;
    scan->poller.tick = tick;
    scan->progress_ns = 0;
    g_ptr_array_set_size(scan->active, 0);
    group_begin_tick(&scan->group, table);
    exits_sweep(table);
    children_begin_tick(&scan->children, table);
    int64_t now_ns = monotonic_ns();
    for (unsigned index = 0; index < table->processes->len; index++) {
        struct process *process = table->processes->pdata[index];
        if (can_be_skipped(table, process, now_ns))
            continue;
        scan_process(scan, process);
        titles_check(table->outbox, process, table->ticks);
        children_discover(&scan->children, table, process);
    }
}
