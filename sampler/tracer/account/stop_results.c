#include "sampler/tracer/account/stop_results.h"

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/account/locks.h"
#include "sampler/tracer/account/samples.h"
#include "sampler/tracer/tasks/exits.h"

enum {
    MAX_PREFETCH_BYTES = 64 << 10,
    SOON_INTERVALS = 100,
};

static bool is_at_sleep_site(const struct stop_result *result)
{
    const struct task_call *site = &result->thread->last_sleep.site;
    if (!result->copy.capture)
        return result->thread->reason == STOP_ASLEEP;
    /* A thread may just lose its core where it once took a fault, or was stopped. */
    bool cannot_block = result->call.number < 0 && !result->has_fault_flag;
    if (result->thread->reason == STOP_CORE_WAIT &&
        (cannot_block || result->thread->last_sleep.was_job_stop))
        return false;
    const struct snapshot *snapshot = &result->copy.capture->raw.snapshot;
    return snapshot->registers.value[snapshot->architecture->pc] == site->pc &&
           snapshot->registers.value[snapshot->architecture->sp] == site->sp;
}

static bool is_in_page_fault(const struct stop_result *result)
{
    if (!result->has_fault_flag || result->job_stopped)
        return false;
    const struct snapshot *snapshot = &result->copy.capture->raw.snapshot;
    const struct architecture *architecture = snapshot->architecture;
    if (!architecture->was_interrupted)
        return true; /* no stop sets the flag there, so it had blocked outside any call */
    uint8_t code[FAULT_CODE_BYTES];
    uint64_t pc = snapshot->registers.value[architecture->pc];
    size_t length =
        result->pause_ns ? process_read_resident(result->tid, pc, code, sizeof code) : 0;
    return !architecture->was_interrupted((struct memory_range){pc, code, length},
                                          &snapshot->registers);
}

static bool made_call_start_over(const struct stop_result *result)
{
    return result->repair == REPAIR_REISSUED && call_may_lose_work(&result->call);
}

static struct sample sample_of(const struct thread *thread, const struct stop_result *result,
                               bool single_moment)
{
    struct stop_facts facts = {result->thread->reason, result->tick.period_ns, result->missed_ns,
                               is_at_sleep_site(result), result->job_stopped};
    struct sample sample = {
        .weight = policy_weigh(facts),
        .reading = {result->tick.time_ns, result->clock, (int64_t)result->sleeps,
                    result->pause_ns > 0, result->pause_ns == 0},
        .copy = result->copy,
        .call = result->copy.capture ? &result->call : NULL,
        .wchan = facts.at_sleep_site ? result->wchan : NULL,
        .kernel_stack = result->kernel_stack,
        .pause_ns = result->pause_ns,
        .backs_off = result->must_back_off || made_call_start_over(result),
        .in_page_fault = result->copy.capture && is_in_page_fault(result),
    };
    /* A single moment has no CPU time to share out. */
    sample.weight.waits_for_core &= !single_moment;
    if (sample.weight.state != THREAD_RUNNING && call_is(&result->call, "restart_syscall") &&
        facts.at_sleep_site)
        sample.call = &thread->poll.last_sleep.call;
    return sample;
}

/* The plan was made a tick before the stop, and the process may have run exec or dlopen since. */
static bool is_out_of_date(struct thread *thread, const struct stop_result *result)
{
    const struct program_hints *planned = &result->thread->process->program;
    const struct capture *capture = result->copy.capture;
    module_check_note(&thread->process->modules, capture_observed_modules(capture),
                      capture->raw.observed.count);
    if (result->thread->reason != STOP_DISPLACED)
        return false;
    struct program_hints now = task_table_program(thread);
    return now.initial_sp != planned->initial_sp ||
           (now.modules != planned->modules && !capture_covers(capture, now.modules));
}

static void note_stack(struct thread *thread, const struct stop_result *result)
{
    const struct snapshot *snapshot = &result->copy.capture->raw.snapshot;
    size_t bytes = 0;
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++)
        bytes += snapshot->ranges[index].length;
    bool is_small = bytes > 0 && bytes <= MAX_PREFETCH_BYTES;
    thread->stack.prefetch_sp =
        is_small ? snapshot->registers.value[snapshot->architecture->sp] : 0;
    thread->stack.thread_pointer = result->thread_pointer ?: thread->stack.thread_pointer;
}

/* While a stop waits for a long call to end, ticks may also find the thread waiting for a core in
 * that call. */
static struct sample_weight take_core_wait_weight(const struct stop_result *result,
                                                  struct sample_weight own)
{
    struct thread_handle *handle = result->thread->handle;
    bool waited_for_core = result->thread->reason == STOP_CORE_WAIT && result->missed_ns > 0 &&
                           own.state == THREAD_RUNNING;
    int64_t period_ns = handle->missed_turns_ns + (waited_for_core ? result->tick.period_ns : 0);
    handle->missed_turns_ns = 0;
    return (struct sample_weight){THREAD_RUNNING, .waits_for_core = true, .period_ns = period_ns};
}

/* It is called as a repair begins, and again as it ends. */
static void note_backoff(struct thread *thread, const struct stop_result *result)
{
    if (!result->must_back_off)
        return;
    struct thread_stops *stops = &thread->stops;
    int64_t now_ns = monotonic_ns(), interval_ns = result->plan->schedule.interval_ns;
    int64_t free_ns = now_ns - thread_backoff_end_ns(thread);
    if (result->type == RESULT_SAMPLE)
        stops->backoff_repeats =
            free_ns < SOON_INTERVALS * interval_ns ? stops->backoff_repeats + 1 : 0;
    stops->backoff_end_ns = now_ns + policy_backoff_ns(interval_ns, now_ns - stops->released_ns,
                                                       stops->backoff_repeats);
}

static void account_sample(struct task_table *table, struct thread *thread,
                           const struct stop_result *result, bool single_moment)
{
    struct thread_stops *stops = &thread->stops;
    stops->refusals = 0;
    stops->released_ns = result->pause_ns ? monotonic_ns() : stops->released_ns;
    stops->is_completing = result->repair == REPAIR_COMPLETING;
    stops->completed_call = result->call;
    note_backoff(thread, result);
    stops->restarts = made_call_start_over(result) ? stops->restarts + 1 : 0;
    stops->transfer_ns = stops->is_completing ? stops->released_ns : stops->transfer_ns;
    struct sample sample = sample_of(thread, result, single_moment);
    if (is_out_of_date(thread, result)) {
        stops->discarded_ns = result->tick.time_ns;
        sample_send(table, thread,
                    &(struct sample){AWAKE_WEIGHT, sample.reading, .pause_ns = sample.pause_ns,
                                     .is_gap = true});
        return;
    }
    stops->tick_ns = result->tick.time_ns;
    sample_send_extra(table, thread, &sample, take_core_wait_weight(result, sample.weight));
    sample_send(table, thread, &sample);
    note_stack(thread, result);
    locks_note_stop(table, thread, &result->thread->process->locks, result->lock_words,
                    result->tick.time_ns);
}

static void account_refusal(struct task_table *table, struct thread *thread,
                            const struct stop_result *result)
{
    thread->stops.tick_ns = result->tick.time_ns;
    if (++thread->stops.refusals == 1)
        outbox_log(table->outbox, "thread %d: the kernel refused a stop", result->tid);
    struct sample sample = sample_of(thread, result, false);
    sample.reading.sleeps = UNKNOWN_SLEEPS;
    if (thread->stops.refusals > IGNORED_REFUSALS)
        sample_send(table, thread, &sample);
}

static void account_avoided_call(struct task_table *table, struct thread *thread,
                                 const struct stop_result *result)
{
    if (result->thread->reason != STOP_DISPLACED)
        return;
    if (!thread->stops.met_avoided_call)
        outbox_log(table->outbox, "thread %d: spared stops in the middle of calls such as %s",
                   result->tid, result->avoided_call.name);
    thread->stops.met_avoided_call = true;
    thread->stops.tick_ns = result->tick.time_ns;
    struct sample sample = sample_of(thread, result, false);
    sample.reading.is_asleep = false;
    sample_defer(table, thread, &result->avoided_call, &sample);
}

static void account_running_child(struct task_table *table, struct thread *thread,
                                  const struct stop_result *result)
{
    if (!thread->stops.met_running_child)
        outbox_log(table->outbox, "thread %d: spared stops while its new children run",
                   result->tid);
    thread->stops.met_running_child = true;
    thread->stops.tick_ns = result->tick.time_ns;
    struct sample sample = sample_of(thread, result, false);
    sample.reading.is_asleep = false;
    sample.is_gap = sample.backs_off = true;
    sample_send(table, thread, &sample);
}

static void note_leak_check(struct outbox *outbox, struct thread *thread)
{
    if (!thread->stops.met_leak_check)
        outbox_log(outbox, "thread %d: spared stops, as its leak check needs ptrace",
                   thread->task.tid);
    thread->stops.met_leak_check = true;
}

/* The ticks that found the thread on a core during the repair belong to that transfer. */
static void account_transfer_end(struct task_table *table, struct thread *thread,
                                 const struct stop_result *result)
{
    thread->stops.is_completing = false;
    note_backoff(thread, result);
    struct sample sample = sample_of(thread, result, false);
    sample.weight = (struct sample_weight){THREAD_RUNNING, .period_ns = result->missed_ns};
    sample.reading.sleeps = UNKNOWN_SLEEPS;
    sample.pause_ns = 0;
    if (result->missed_ns > 0)
        sample_send(table, thread, &sample);
}

static void note_block(struct task_table *table, const struct stop_result *result)
{
    struct tick tick = result->tick;
    bool failed = preemption_fails(&table->preemption, tick.time_ns);
    preemption_note_block(&table->preemption, tick.period_ns, result->type == RESULT_SAMPLE,
                          tick.time_ns);
    if (!failed && preemption_fails(&table->preemption, tick.time_ns))
        outbox_log(table->outbox,
                   "the scheduler keeps stopframe waiting for the target's cores, so "
                   "threads that sleep are stopped from another core");
}

static void count_repair(struct outbox *outbox, const struct stop_result *result,
                         struct record_cost *cost)
{
    static const char *const outcomes[] = {
        [REPAIR_REISSUED] = "it is issued again",
        [REPAIR_COMPLETING] = "the rest is issued",
        [REPAIR_IMPOSSIBLE] = "it is left as it is",
    };
    if (result->type == RESULT_TRANSFER_ENDED) {
        bool done = result->progress == COMPLETION_DONE;
        cost->repaired_calls += done;
        cost->unrepaired_calls += !done;
        outbox_log(outbox, "thread %d: released, with its transfer %s", result->tid,
                   done ? "finished" : "left short");
    } else if (result->repair != REPAIR_NOT_NEEDED) {
        cost->repaired_calls += result->repair == REPAIR_REISSUED;
        cost->unrepaired_calls += result->repair == REPAIR_IMPOSSIBLE;
        outbox_log(outbox, "thread %d: the stop disturbed %s; %s", result->tid,
                   result->call.name ?: "a system call", outcomes[result->repair]);
    }
}

void stop_result_account(struct task_table *table, struct stoppers *stoppers,
                         const struct stop_result *result, struct stop_totals *totals)
{
    if (result->type == RESULT_REAPED) {
        struct process *process = task_table_find_process(table, result->tid);
        if (process)
            process_accounts_note_clock(process, (int64_t)result->clock.cpu_ns);
        exits_note_zombie(table, result->tid, result->wait_status);
        return;
    }
    count_repair(table->outbox, result, &totals->cost);
    cores_note_use(&stoppers->cores, result->core, result->tick.time_ns);
    /* The threads that share a core are stopped in turn. */
    unsigned turns = MAX(plan_runnable_on(result->plan, result->thread->core), 1);
    if (result->type == RESULT_SAMPLE)
        totals->longest_pause_ns = MAX(totals->longest_pause_ns, result->pause_ns / turns);
    struct thread *thread = task_table_find_thread(table, result->tid);
    if (!thread || thread->choice.handle != result->thread->handle)
        return;
    if (result->type == RESULT_SAMPLE)
        account_sample(table, thread, result, stoppers->queue.config->options.single_moment);
    else if (result->type == RESULT_IN_AVOIDED_CALL)
        account_avoided_call(table, thread, result);
    else if (result->type == RESULT_CHILD_RUNS)
        account_running_child(table, thread, result);
    else if (result->type == RESULT_REFUSED)
        account_refusal(table, thread, result);
    else if (result->type == RESULT_LEAK_CHECK)
        note_leak_check(table->outbox, thread);
    else if (result->type == RESULT_TRANSFER_ENDED)
        account_transfer_end(table, thread, result);
    if (result->type == RESULT_MISSED || (result->type == RESULT_SAMPLE && !result->pause_ns))
        note_block(table, result);
}
