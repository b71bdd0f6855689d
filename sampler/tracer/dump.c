#include "sampler/tracer/dump.h"

#include <linux/futex.h>

#include "lib/base/clock.h"
#include "sampler/tracer/account/samples.h"
#include "sampler/tracer/tasks/exits.h"

/* A fresh stack agrees better with the other threads and the locks. But on a loaded machine each
 * stop waits for a core, so after this long a running thread keeps the stack that it has given. */
#define FRESH_STACKS_NS (100 * NS_PER_MS)

enum {
    /* The second pass shows which threads have not run. */
    MIN_PASSES = 2,
    /* One pass takes the stack again, one finds the thread back in its call if that needed a stop,
     * and one shows whether it runs. */
    PASSES_AFTER_RETRY = 3,
    /* Two larger copies, the registers and a second stack may each need a retry. */
    MAX_PASSES = 10,
    /* A thread that sleeps and wakes all the time may escape any one pass. */
    MAX_PASSES_FOR_UNSEEN = 25,
};

void dump_init(struct dump *dump, struct ticker *ticker)
{
    *dump = (struct dump){ticker, monotonic_ns(), 0, MIN_PASSES, g_hash_table_new(NULL, NULL)};
}

/* A thread that keeps its sample from one pass to the next is reported as stuck. So two kinds are
 * sampled again: one that waits with a time limit, and one that the kernel has handed a
 * priority-inheriting lock, which seems to wait for its own lock until it gets a core. */
static void recheck_lock_wait(struct thread *thread)
{
    const uint64_t *arguments = thread->poll.last_sleep.call.arguments;
    int command = (int)arguments[FUTEX_OPERATION_ARGUMENT] & FUTEX_CMD_MASK;
    struct task_stat stat;
    bool is_woken = command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET &&
                    task_read_stat(&thread->task, &stat) && stat.state == 'R';
    if (is_woken || arguments[FUTEX_TIMEOUT_ARGUMENT])
        sample_retake(thread);
}

static void prepare_thread(void *tid G_GNUC_UNUSED, void *element, void *context)
{
    struct thread *thread = element;
    const struct dump *dump = context;
    if (thread->sample.is_current && thread->poll.state == THREAD_RUNNING)
        g_hash_table_insert(dump->sampled, (void *)thread->number, GUINT_TO_POINTER(dump->passes));
    if (thread->locks.awaited)
        recheck_lock_wait(thread);
}

static unsigned sampled_before(const struct dump *dump, const struct thread *thread)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(dump->sampled, (void *)thread->number));
}

static void keep_sampled_runnable(const struct dump *dump, const GPtrArray *threads)
{
    for (unsigned index = 0; index < threads->len; index++) {
        struct thread *thread = threads->pdata[index];
        if (thread->poll.state == THREAD_RUNNING && sampled_before(dump, thread) == dump->passes)
            sample_keep(thread);
    }
}

int64_t dump_pass(struct dump *dump)
{
    struct ticker *ticker = dump->ticker;
    dump->passes++;
    g_hash_table_foreach(ticker->table->threads, prepare_thread, dump);
    struct tick tick = {monotonic_ns(), ticker->schedule.interval_ns};
    ticker_begin_tick(ticker, tick);
    if (monotonic_ns() - dump->start_ns > FRESH_STACKS_NS)
        keep_sampled_runnable(dump, ticker->scan.active);
    ticker_complete_tick(ticker, tick);
    exits_account(ticker->table);
    return monotonic_ns() + 2 * tick.period_ns + NS_PER_US;
}

static gboolean lacks_stack(void *tid G_GNUC_UNUSED, void *thread, void *unused G_GNUC_UNUSED)
{
    return !((const struct thread *)thread)->sample.is_current;
}

/* Whether it runs, and its latest sample is of a sleep that has ended. */
static gboolean is_unseen(void *tid G_GNUC_UNUSED, void *element, void *unused G_GNUC_UNUSED)
{
    const struct thread *thread = element;
    bool was_seen_awake = thread->sample.exists && thread->sample.state <= THREAD_WOKEN;
    return !thread->sample.is_current && thread->poll.state == THREAD_RUNNING && !was_seen_awake;
}

bool dump_is_done(struct dump *dump)
{
    GHashTable *threads = dump->ticker->table->threads;
    if (g_hash_table_find(threads, lacks_stack, NULL))
        dump->wanted_passes = MIN(dump->passes + PASSES_AFTER_RETRY, MAX_PASSES);
    return dump->passes >= dump->wanted_passes &&
           (dump->passes >= MAX_PASSES_FOR_UNSEEN || !g_hash_table_find(threads, is_unseen, NULL));
}

static void mark_if_unseen(void *tid, void *element, void *context)
{
    struct thread *thread = element;
    struct poller *poller = context;
    if (is_unseen(tid, thread, NULL))
        sample_send_stackless(poller->table, thread, poller->tick,
                              (struct sample_weight){.state = THREAD_RUNNING}, true);
}

void dump_finish(struct dump *dump)
{
    g_hash_table_foreach(dump->ticker->table->threads, mark_if_unseen, &dump->ticker->scan.poller);
    g_hash_table_unref(dump->sampled);
}
