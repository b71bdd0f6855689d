#include "tally.h"

#include "symbolize/profile/histogram.h"
#include "symbolize/profile/weights/history.h"

struct process_clocks {
    uint64_t own_clock_us;
    uint64_t thread_clocks_us;
    bool ended;
};

struct live_thread {
    uint64_t process;
    bool sampled;
    bool whole;            /* its latest stack */
    uint64_t sampled_tick; /* the count of ticks at its latest sample */
    uint64_t held_ns;
};

struct tally {
    struct sampling_totals totals; /* its overhead is that of the earlier recordings */
    struct histogram pauses;
    bool started;

    /* Of the current recording. These go by number. */
    GHashTable *processes;
    GHashTable *threads;      /* that are alive */
    GByteArray *whole_stacks; /* a flag for each stack since the last RECORD_FORGET */
    uint64_t forgotten_stacks;
    uint64_t clock_us;
    uint64_t most_held_ns;
    uint64_t sampled_threads; /* that are alive */
    uint64_t whole_threads;
    bool has_accounts;
    bool in_tick; /* the latest tick record took a tick */
};

struct tally *tally_create(void)
{
    struct tally *tally = g_new0(struct tally, 1);
    tally->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tally->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tally->whole_stacks = g_byte_array_new();
    return tally;
}

void tally_destroy(struct tally *tally)
{
    g_hash_table_unref(tally->processes);
    g_hash_table_unref(tally->threads);
    g_byte_array_unref(tally->whole_stacks);
    g_free(tally);
}

static double overhead(const struct tally *tally)
{
    double held = tally->clock_us ? tally->most_held_ns / (tally->clock_us * 1e3) : 0;
    return MAX(tally->totals.overhead, MIN(held, 1));
}

static void add_start(struct tally *tally, const struct record_start *start)
{
    struct sampling_totals *totals = &tally->totals;
    bool agrees = !tally->started || totals->interval_ns == start->interval_ns;
    totals->interval_ns = agrees ? start->interval_ns : 0;
    totals->overhead = overhead(tally);
    totals->live_threads = 0;
    tally->started = true;
    tally->has_accounts = start->has_accounts;
    g_hash_table_remove_all(tally->processes);
    g_hash_table_remove_all(tally->threads);
    g_byte_array_set_size(tally->whole_stacks, 0);
    tally->forgotten_stacks = 0;
    tally->clock_us = tally->most_held_ns = tally->sampled_threads = tally->whole_threads = 0;
    tally->in_tick = false;
}

/* Every thread counts as unchanged, until a record in this tick says otherwise. */
static void add_tick(struct tally *tally, const struct record_tick *tick)
{
    tally->clock_us += tick->elapsed_us;
    tally->in_tick = tick->taken > 0;
    tally->totals.duration_us += tick->elapsed_us;
    tally->totals.ticks += tick->taken;
    tally->totals.dropped_ticks += tick->dropped;
    tally->totals.samples += tick->taken * tally->sampled_threads;
    tally->totals.whole_stacks += tick->taken * tally->whole_threads;
}

/* A thread that is slow to stop gives its sample after the tick, but still in that tick's place. */
static void uncount_sample(struct tally *tally, const struct live_thread *thread, bool replaced)
{
    if (!thread->sampled)
        return;
    tally->sampled_threads--;
    tally->whole_threads -= thread->whole;
    if (replaced || (tally->in_tick && thread->sampled_tick < tally->totals.ticks)) {
        tally->totals.samples--;
        tally->totals.whole_stacks -= thread->whole;
    }
}

static struct process_clocks *process_at(struct tally *tally, uint64_t number)
{
    struct process_clocks *process = g_hash_table_lookup(tally->processes, (void *)number);
    if (!process) {
        process = g_new0(struct process_clocks, 1);
        g_hash_table_insert(tally->processes, (void *)number, process);
    }
    return process;
}

static int has_ended(void *number G_GNUC_UNUSED, void *process, void *unused G_GNUC_UNUSED)
{
    return ((const struct process_clocks *)process)->ended;
}

/* A process has used what its own clock says, or its threads' clocks if they are ahead. */
static void add_cpu(struct tally *tally, uint64_t number, uint64_t own_us, uint64_t thread_us)
{
    struct process_clocks *process = process_at(tally, number);
    tally->totals.cpu_us -= MAX(process->own_clock_us, process->thread_clocks_us);
    process->own_clock_us += own_us;
    process->thread_clocks_us += thread_us;
    tally->totals.cpu_us += MAX(process->own_clock_us, process->thread_clocks_us);
}

static void add_thread(struct tally *tally, const struct record_thread *thread)
{
    if (g_hash_table_contains(tally->threads, (void *)thread->thread))
        return;
    struct live_thread added = {.process = thread->process};
    g_hash_table_insert(tally->threads, (void *)thread->thread, g_memdup2(&added, sizeof added));
    tally->totals.threads++;
    tally->totals.live_threads++;
}

static void add_thread_end(struct tally *tally, const struct record_thread_end *end)
{
    const struct live_thread *thread = g_hash_table_lookup(tally->threads, (void *)end->thread);
    uncount_sample(tally, thread, false);
    add_cpu(tally, thread->process, 0, end->cpu_us);
    tally->totals.live_threads--;
    g_hash_table_remove(tally->threads, (void *)end->thread);
}

static bool is_whole(const struct tally *tally, uint64_t stack)
{
    return stack > tally->forgotten_stacks &&
           tally->whole_stacks->data[stack - tally->forgotten_stacks - 1];
}

static void add_stack(struct tally *tally, const struct record_stack *stack)
{
    uint64_t number = tally->forgotten_stacks + tally->whole_stacks->len + 1;
    uint8_t whole = stack->caller_distance ? is_whole(tally, number - stack->caller_distance)
                                           : stack->end == STACK_WHOLE;
    g_byte_array_append(tally->whole_stacks, &whole, 1);
}

static void add_sample(struct tally *tally, const struct record_sample *sample)
{
    struct live_thread *thread = g_hash_table_lookup(tally->threads, (void *)sample->thread);
    uncount_sample(tally, thread, true);
    thread->sampled = true;
    thread->whole =
        is_whole(tally, sample->stack) ||
        (tally->has_accounts && (sample_is_state_only(sample) || sample_is_time_only(sample)));
    thread->sampled_tick = tally->totals.ticks;
    tally->sampled_threads++;
    tally->whole_threads += thread->whole;
    tally->totals.samples++;
    tally->totals.whole_stacks += thread->whole;

    add_cpu(tally, thread->process, 0, sample->cpu_us);
    thread->held_ns += sample->pause_ns;
    tally->most_held_ns = MAX(tally->most_held_ns, thread->held_ns);
    if (sample->pause_ns)
        histogram_add(&tally->pauses, sample->pause_ns);
}

static void add_cost(struct record_cost *total, const struct record_cost *cost)
{
    total->profiler_cpu_us += cost->profiler_cpu_us;
    total->repaired_calls += cost->repaired_calls;
    total->unrepaired_calls += cost->unrepaired_calls;
}

void tally_add(struct tally *tally, const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        add_start(tally, &record->start);
        break;
    case RECORD_TICK:
        add_tick(tally, &record->tick);
        break;
    case RECORD_PROCESS_END:
        process_at(tally, record->process_end.process)->ended = true;
        break;
    case RECORD_FORGET:
        g_hash_table_foreach_remove(tally->processes, has_ended, NULL);
        tally->forgotten_stacks += tally->whole_stacks->len;
        g_byte_array_set_size(tally->whole_stacks, 0);
        break;
    case RECORD_PROCESS_CPU:
        add_cpu(tally, record->process_cpu.process, record->process_cpu.cpu_us, 0);
        break;
    case RECORD_THREAD:
        add_thread(tally, &record->thread);
        break;
    case RECORD_THREAD_END:
        add_thread_end(tally, &record->thread_end);
        break;
    case RECORD_STACK:
        add_stack(tally, &record->stack);
        break;
    case RECORD_SAMPLE:
        add_sample(tally, &record->sample);
        break;
    case RECORD_COST:
        add_cost(&tally->totals.cost, &record->cost);
        break;
    default:
        break;
    }
}

struct sampling_totals tally_totals(const struct tally *tally)
{
    struct sampling_totals totals = tally->totals;
    totals.stops = tally->pauses.count;
    totals.median_pause_ns = histogram_median(&tally->pauses);
    totals.worst_pause_ns = tally->pauses.largest;
    totals.overhead = overhead(tally);
    return totals;
}
