#include "symbolize/profile/tally/sampling_meter.h"

#include "symbolize/profile/tally/histogram.h"
#include "symbolize/profile/tally/recent_rows.h"
#include "symbolize/profile/weights/history.h"

struct metered_process {
    uint64_t own_clock_us;
    uint64_t thread_clocks_us;
    bool ended;
};

struct metered_thread {
    uint64_t process;
    bool sampled;
    bool whole;            /* its latest stack */
    uint64_t sampled_tick; /* the count of ticks at its latest sample */
    uint64_t held_ns;
};

struct sampling_meter {
    struct sampling_totals totals; /* its overhead is that of the earlier recordings */
    struct histogram pauses;
    bool started;

    /* Of the current recording. These go by number. */
    GHashTable *processes;
    GHashTable *threads; /* that are alive */
    struct recent_rows stack_is_whole;
    uint64_t clock_us;
    uint64_t most_held_ns;
    uint64_t sampled_threads; /* that are alive */
    uint64_t whole_threads;
    bool has_accounts;
    bool in_tick; /* the latest tick record took a tick */
};

struct sampling_meter *sampling_meter_create(void)
{
    struct sampling_meter *meter = g_new0(struct sampling_meter, 1);
    meter->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    meter->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    recent_rows_init(&meter->stack_is_whole);
    return meter;
}

void sampling_meter_destroy(struct sampling_meter *meter)
{
    g_hash_table_unref(meter->processes);
    g_hash_table_unref(meter->threads);
    recent_rows_deinit(&meter->stack_is_whole);
    g_free(meter);
}

static double overhead(const struct sampling_meter *meter)
{
    double held = meter->clock_us ? meter->most_held_ns / (meter->clock_us * 1e3) : 0;
    return MAX(meter->totals.overhead, MIN(held, 1));
}

static void add_start(struct sampling_meter *meter, const struct record_start *start)
{
    struct sampling_totals *totals = &meter->totals;
    bool agrees = !meter->started || totals->interval_ns == start->interval_ns;
    totals->interval_ns = agrees ? start->interval_ns : 0;
    totals->overhead = overhead(meter);
    totals->live_threads = 0;
    meter->started = true;
    meter->has_accounts = start->has_accounts;
    g_hash_table_remove_all(meter->processes);
    g_hash_table_remove_all(meter->threads);
    recent_rows_forget(&meter->stack_is_whole);
    meter->stack_is_whole.forgotten = 0;
    meter->clock_us = meter->most_held_ns = meter->sampled_threads = meter->whole_threads = 0;
    meter->in_tick = false;
}

/* Every thread counts as unchanged, until a record in this tick says otherwise. */
static void add_tick(struct sampling_meter *meter, const struct record_tick *tick)
{
    meter->clock_us += tick->elapsed_us;
    meter->in_tick = tick->taken > 0;
    meter->totals.duration_us += tick->elapsed_us;
    meter->totals.ticks += tick->taken;
    meter->totals.dropped_ticks += tick->dropped;
    meter->totals.samples += tick->taken * meter->sampled_threads;
    meter->totals.whole_stacks += tick->taken * meter->whole_threads;
}

/* A thread that is slow to stop gives its sample after the tick, but still in that tick's place. */
static void retire_sample(struct sampling_meter *meter, const struct metered_thread *thread,
                          bool replaced)
{
    if (!thread->sampled)
        return;
    meter->sampled_threads--;
    meter->whole_threads -= thread->whole;
    if (replaced || (meter->in_tick && thread->sampled_tick < meter->totals.ticks)) {
        meter->totals.samples--;
        meter->totals.whole_stacks -= thread->whole;
    }
}

static struct metered_process *process_at(struct sampling_meter *meter, uint64_t number)
{
    struct metered_process *process = g_hash_table_lookup(meter->processes, (void *)number);
    if (!process) {
        process = g_new0(struct metered_process, 1);
        g_hash_table_insert(meter->processes, (void *)number, process);
    }
    return process;
}

static int has_ended(void *number G_GNUC_UNUSED, void *process, void *unused G_GNUC_UNUSED)
{
    return ((const struct metered_process *)process)->ended;
}

/* A process has used what its own clock says, or its threads' clocks if they are ahead. */
static void add_cpu(struct sampling_meter *meter, uint64_t number, uint64_t own_us,
                    uint64_t thread_us)
{
    struct metered_process *process = process_at(meter, number);
    meter->totals.cpu_us -= MAX(process->own_clock_us, process->thread_clocks_us);
    process->own_clock_us += own_us;
    process->thread_clocks_us += thread_us;
    meter->totals.cpu_us += MAX(process->own_clock_us, process->thread_clocks_us);
}

static void add_thread(struct sampling_meter *meter, const struct record_thread *thread)
{
    if (g_hash_table_contains(meter->threads, (void *)thread->thread))
        return;
    struct metered_thread added = {.process = thread->process};
    g_hash_table_insert(meter->threads, (void *)thread->thread, g_memdup2(&added, sizeof added));
    meter->totals.threads++;
    meter->totals.live_threads++;
}

static void add_thread_end(struct sampling_meter *meter, const struct record_thread_end *end)
{
    const struct metered_thread *thread = g_hash_table_lookup(meter->threads, (void *)end->thread);
    retire_sample(meter, thread, false);
    add_cpu(meter, thread->process, 0, end->cpu_us);
    meter->totals.live_threads--;
    g_hash_table_remove(meter->threads, (void *)end->thread);
}

static void add_stack(struct sampling_meter *meter, const struct record_stack *stack)
{
    struct recent_rows *known = &meter->stack_is_whole;
    recent_rows_add(known,
                    stack->caller_distance
                        ? recent_rows_at(known, recent_rows_next(known) - stack->caller_distance)
                        : stack->end == STACK_WHOLE);
}

static void add_sample(struct sampling_meter *meter, const struct record_sample *sample)
{
    struct metered_thread *thread = g_hash_table_lookup(meter->threads, (void *)sample->thread);
    retire_sample(meter, thread, true);
    thread->sampled = true;
    thread->whole =
        recent_rows_at(&meter->stack_is_whole, sample->stack) ||
        (meter->has_accounts && (sample_is_state_only(sample) || sample_is_unsought(sample)));
    thread->sampled_tick = meter->totals.ticks;
    meter->sampled_threads++;
    meter->whole_threads += thread->whole;
    meter->totals.samples++;
    meter->totals.whole_stacks += thread->whole;

    add_cpu(meter, thread->process, 0, sample->cpu_us);
    thread->held_ns += sample->pause_ns;
    meter->most_held_ns = MAX(meter->most_held_ns, thread->held_ns);
    if (sample->pause_ns)
        histogram_add(&meter->pauses, sample->pause_ns);
}

static void add_cost(struct record_cost *total, const struct record_cost *cost)
{
    total->profiler_cpu_us += cost->profiler_cpu_us;
    total->repaired_calls += cost->repaired_calls;
    total->unrepaired_calls += cost->unrepaired_calls;
}

void sampling_meter_add(struct sampling_meter *meter, const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        add_start(meter, &record->start);
        break;
    case RECORD_TICK:
        add_tick(meter, &record->tick);
        break;
    case RECORD_PROCESS_END:
        process_at(meter, record->process_end.process)->ended = true;
        break;
    case RECORD_FORGET:
        g_hash_table_foreach_remove(meter->processes, has_ended, NULL);
        recent_rows_forget(&meter->stack_is_whole);
        break;
    case RECORD_PROCESS_CPU:
        add_cpu(meter, record->process_cpu.process, record->process_cpu.cpu_us, 0);
        break;
    case RECORD_THREAD:
        add_thread(meter, &record->thread);
        break;
    case RECORD_THREAD_END:
        add_thread_end(meter, &record->thread_end);
        break;
    case RECORD_STACK:
        add_stack(meter, &record->stack);
        break;
    case RECORD_SAMPLE:
        add_sample(meter, &record->sample);
        break;
    case RECORD_COST:
        add_cost(&meter->totals.cost, &record->cost);
        break;
    default:
        break;
    }
}

struct sampling_totals sampling_meter_totals(const struct sampling_meter *meter)
{
    struct sampling_totals totals = meter->totals;
    totals.stops = meter->pauses.count;
    totals.median_pause_ns = histogram_median(&meter->pauses);
    totals.worst_pause_ns = meter->pauses.largest;
    totals.overhead = overhead(meter);
    return totals;
}
