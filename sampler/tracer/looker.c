#include "sampler/tracer/looker.h"

#include <linux/futex.h>

#include "sampler/clock.h"
#include "sampler/tracer/capture.h"

/* A fresh stack fits the other threads and the locks better. But on a crowded machine each stop
 * waits for a core, so after this long a thread that still runs keeps the stack that it gave. */
#define FRESH_STACKS_NS (100 * NS_PER_MS)

enum {
    /* The second shows who has not moved. */
    MIN_LOOKS = 2,
    /* One takes the stack again, one finds the thread back in its call if that took a stop, and
     * one shows whether it moves. */
    LOOKS_AFTER_RETRY = 3,
    /* Two larger copies, the registers and a second stack may each need a retry. */
    MAX_LOOKS = 10,
};

void looker_init(struct looker *looker, struct ticker *ticker)
{
    *looker = (struct looker){ticker, monotonic_ns(), 0, MIN_LOOKS, g_hash_table_new(NULL, NULL)};
}

/* A thread that keeps its sample from look to look counts as stuck. One that waits with a time
 * limit is not. Nor is one that the kernel has handed a priority-inheriting lock: until it gets a
 * core, it seems to wait for a lock that it holds. */
static void doubt_lock_wait(struct thread *thread)
{
    const uint64_t *arguments = thread->sleep_call.arguments;
    int command = (int)arguments[FUTEX_OPERATION_ARGUMENT] & FUTEX_CMD_MASK;
    struct task_stat stat;
    bool is_woken = command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET &&
                    task_read_stat(&thread->task, &stat) && stat.state == 'R';
    thread->at_rest &= !is_woken && !arguments[FUTEX_TIMEOUT_ARGUMENT];
}

static void prepare_thread(void *tid G_GNUC_UNUSED, void *element, void *context)
{
    struct thread *thread = element;
    const struct looker *looker = context;
    if (thread->at_rest && thread->state == THREAD_RUNNING)
        g_hash_table_insert(looker->sampled, (void *)thread->number,
                            GUINT_TO_POINTER(looker->looks));
    if (thread->lock)
        doubt_lock_wait(thread);
}

static unsigned sampled_before(const struct looker *looker, const struct thread *thread)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(looker->sampled, (void *)thread->number));
}

static void spare_sampled_runners(const struct looker *looker, GPtrArray *runners)
{
    for (unsigned index = runners->len; index-- > 0;) {
        struct thread *thread = runners->pdata[index];
        if (thread->state == THREAD_RUNNING && sampled_before(looker, thread) == looker->looks) {
            thread->at_rest = true;
            g_ptr_array_remove_index_fast(runners, index);
        }
    }
}

int64_t looker_look(struct looker *looker)
{
    struct ticker *ticker = looker->ticker;
    looker->looks++;
    g_hash_table_foreach(ticker->roster->threads, prepare_thread, looker);
    ticker_begin_tick(ticker);
    if (ticker->last_tick_ns - looker->start_ns > FRESH_STACKS_NS)
        spare_sampled_runners(looker, ticker->runners);
    ticker_complete_tick(ticker);
    roster_account(ticker->roster);
    return ticker->last_tick_ns + 2 * ticker->schedule.interval_ns + NS_PER_US;
}

static gboolean lacks_stack(void *tid G_GNUC_UNUSED, void *thread, void *unused G_GNUC_UNUSED)
{
    return !((const struct thread *)thread)->at_rest;
}

bool looker_is_done(struct looker *looker)
{
    if (g_hash_table_find(looker->ticker->roster->threads, lacks_stack, NULL))
        looker->wanted_looks = MIN(looker->looks + LOOKS_AFTER_RETRY, MAX_LOOKS);
    return looker->looks == looker->wanted_looks;
}

static void mark_if_unseen(void *tid G_GNUC_UNUSED, void *element, void *context)
{
    struct thread *thread = element;
    const struct looker *looker = context;
    bool was_stopped = sampled_before(looker, thread) || (thread->disturbed_ns && !thread->seized);
    if (!thread->at_rest && thread->state == THREAD_RUNNING &&
        (thread->slept_at_last_sample || !was_stopped))
        capture_without_stack(looker->ticker->outbox, thread, true);
}

void looker_finish(struct looker *looker)
{
    g_hash_table_foreach(looker->ticker->roster->threads, mark_if_unseen, looker);
    g_hash_table_unref(looker->sampled);
}
