#include "sampler/tracer/stop.h"

#include <sched.h>

#include "sampler/clock.h"
#include "sampler/tracer/capture.h"
#include "sampler/tracer/locks.h"
#include "sampler/tracer/restraint.h"
#include "sampler/tracer/survey.h"
#include "sampler/tracer/trace.h"
#include "sampler/tracer/witness.h"

/* A thread on another core stops sooner than the tracer could sleep and wake. Polling for longer
 * would keep the tracer on a core that the thread may need in order to stop at all. */
#define POLL_NS (80 * NS_PER_US)
#define WAIT_NS (1 * NS_PER_MS)
#define FINAL_WAIT_NS (500 * NS_PER_MS)
/* From the tracer's taking a core to its first look at the clock, at most. */
#define WAKE_NS (100 * NS_PER_US)
/* A release that takes longer has mostly handed the tracer's core to the thread, which works. */
#define RELEASE_NS (25 * NS_PER_US)
/* After this long a thread that was running may be asleep, and must not be woken. */
#define SURVEY_FRESH_NS (50 * NS_PER_US)

enum {
    /* Stopped together. With more, the first to stop would wait for the last to be seized. */
    GROUP_THREADS = 8,
    SPARE_SEIZE_TRIES = 4,
    /* A transfer that is slow but not blocked gets more time. */
    MAX_FINAL_WAITS = 10,
    /* An exiting thread, or one that another profiler holds for a moment, refuses only briefly. */
    REFUSALS_FORGIVEN = 2,
};

void stopper_init(struct stopper *stopper, const struct tracer_config *config,
                  struct roster *roster)
{
    *stopper = (struct stopper){.config = config, .roster = roster, .pending = g_ptr_array_new()};
    repairer_init(&stopper->repairer, !config->options.no_repair, roster->outbox);
}

/* A thread that had to be given a core in order to stop, and that stands in a call where it sleeps,
 * was only just woken. It has not worked there, so it must not draw CPU time there. */
static enum thread_state state_at_stop(const struct thread *thread, const struct trace_event *event,
                                       const struct snapshot *snapshot, bool was_off_core)
{
    const uint64_t *value = snapshot->registers.value;
    const struct architecture *architecture = snapshot->architecture;
    if (event->type == EVENT_JOB_STOP)
        return THREAD_STOPPED;
    bool at_sleep_site =
        thread_has_slept_at(thread, value[architecture->pc], value[architecture->sp]);
    if (!at_sleep_site || !was_off_core)
        return THREAD_RUNNING;
    return thread->state == THREAD_SLEEPING ? THREAD_SLEEPING : THREAD_WOKEN;
}

/* For how long it had been waiting for a core when the tick began. Negative if it had one. */
static int64_t queued_before_ns(const struct thread *thread, const struct task_clock *before,
                                int64_t seen_ns)
{
    int64_t queued_ns = (int64_t)(thread->clock.queue_ns - before->queue_ns);
    return queued_ns - (thread->displaced_ns + seen_ns - thread->disturbed_ns);
}

/* Time that it spent waiting for a core in order to stop, it would have waited anyway. */
static int64_t pause_ns(const struct thread *thread, const struct task_clock *before,
                        int64_t seen_ns)
{
    int64_t queued_ns = MAX((int64_t)(thread->clock.queue_ns - before->queue_ns), 0);
    int64_t end_ns = MIN(monotonic_ns(), thread->released_ns + RELEASE_NS);
    return thread->displaced_ns + end_ns - MIN(thread->disturbed_ns + queued_ns, seen_ns);
}

static struct capture *copy_thread(struct stopper *stopper, struct thread *thread,
                                   const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    struct outbox *outbox = stopper->roster->outbox;
    struct registers registers = register_set_for_unwinding(set);
    if (architecture->thread_pointer_slot != NO_SLOT)
        thread->thread_pointer = register_set_get(set, architecture->thread_pointer_slot);
    struct capture *capture = capture_begin(outbox, thread, architecture, &registers);
    capture_stopped_stack(outbox, capture, thread, stopper->config);
    return capture;
}

static void sample_and_release(struct stopper *stopper, struct thread *thread,
                               const struct trace_event *event, struct register_set *set)
{
    int64_t seen_ns = monotonic_ns();
    struct capture *capture = copy_thread(stopper, thread, set);
    locks_note_stop(stopper->roster, thread);
    /* Off its core, the thread's clock is exact. */
    struct task_clock before = thread->clock;
    task_read_clock(&thread->task, &thread->clock);
    struct system_call call = register_set_call(set, event->tid);
    enum repair repair = repairer_release(&stopper->repairer, thread, event, set, &call);
    capture->sample.pause_ns = pause_ns(thread, &before, seen_ns);
    stopper->longest_pause_ns = MAX(stopper->longest_pause_ns, (int64_t)capture->sample.pause_ns);

    bool was_off_core = thread->clock.arrivals != before.arrivals || !before.arrivals;
    thread->state = state_at_stop(thread, event, &capture->snapshot, was_off_core);
    int64_t queued_ns = queued_before_ns(thread, &before, seen_ns);
    /* A thread that wakes another often loses its core to it, and then stands at the end of that
     * call for as long as it queues. It has not been working there. */
    if (thread->state == THREAD_RUNNING && call.kind->traits & CALL_ON_FUTEX && queued_ns > 0)
        thread->state = THREAD_WOKEN;
    capture->sample.queued = stopper->config->options.precise && thread->state == THREAD_RUNNING &&
                             (thread->is_apart || queued_ns > WAKE_NS);
    bool resumed = thread->state != THREAD_RUNNING && call_is(&call, "restart_syscall");
    capture_finish(stopper->roster->outbox, capture, thread, resumed ? &thread->sleep_call : &call);
    thread->at_rest = true;
    locks_note_sample(stopper->roster, thread);
    thread_learn_registers(thread, &capture->snapshot);
    repairer_note(&stopper->repairer, thread, &call, repair);
}

static void forget_seizure(struct stopper *stopper, struct thread *thread)
{
    thread->seized = false;
    g_ptr_array_remove_fast(stopper->pending, thread);
}

/* Before the zombie is reaped, while its clocks can be read. */
static void note_exit(struct stopper *stopper, struct thread *thread,
                      const struct trace_event *event)
{
    if (thread)
        roster_end_thread(stopper->roster, thread);
    struct process *process = roster_find_process(stopper->roster, event->tid);
    if (process)
        roster_end_process(stopper->roster, process);
    if (event->tid == stopper->roster->command_pid && stopper->roster->command_status < 0)
        stopper->roster->command_status = event->exit_status;
}

/* A thread that execs takes the main thread's id, so an event may come from one that we do not
 * know to be seized. It is released like any other, but its stack belongs to a program unknown. */
static void handle_event(struct stopper *stopper, const struct trace_event *event)
{
    struct thread *thread = roster_find_thread(stopper->roster, event->tid);
    bool expected = thread && thread->seized;
    struct register_set set;
    if (expected)
        forget_seizure(stopper, thread);
    if (event->type == EVENT_EXITED)
        note_exit(stopper, thread, event);
    if (thread && thread->completion)
        repairer_continue(&stopper->repairer, thread, event);
    else if (expected && event->type != EVENT_EXITED && event->type != EVENT_EXITING &&
             trace_read_registers(event->tid, &set))
        sample_and_release(stopper, thread, event, &set);
    else
        trace_release(event);
}

void stopper_handle_events(struct stopper *stopper)
{
    for (struct trace_event event; trace_peek_event(&event);)
        handle_event(stopper, &event);
}

static bool still_needs_stop(struct stopper *stopper, struct thread *thread)
{
    return !thread->ended &&
           (monotonic_ns() - thread->surveyed_ns < SURVEY_FRESH_NS ||
            survey_thread(stopper->roster, thread, stopper->config->options.stop_policy));
}

static void seize(struct stopper *stopper, struct thread *thread)
{
    enum seize_result result = SEIZE_POSTPONED;
    /* Each thread that is yet to stop can get in the way once. */
    for (unsigned tries = stopper->pending->len + SPARE_SEIZE_TRIES;
         result == SEIZE_POSTPONED && tries > 0; tries--) {
        if (!still_needs_stop(stopper, thread) ||
            restraint_forbids_now(stopper->roster->outbox, thread))
            return;
        result = trace_seize(thread->task.tid);
        if (result == SEIZE_POSTPONED)
            stopper_handle_events(stopper);
    }
    thread->refusals = result == SEIZE_REFUSED ? thread->refusals + 1 : 0;
    if (thread->refusals == 1)
        outbox_log(stopper->roster->outbox, "thread %d: the kernel refused a stop",
                   thread->task.tid);
    if (thread->refusals > REFUSALS_FORGIVEN)
        capture_without_stack(stopper->roster->outbox, thread, false);
    if (result != SEIZE_DONE)
        return;
    thread->seized = true;
    g_ptr_array_add(stopper->pending, thread);
    thread->disturbed_ns = monotonic_ns();
}

static void stop_group(struct stopper *stopper, struct thread **threads, unsigned count,
                       int64_t start_ns)
{
    for (unsigned index = 0; index < count; index++)
        seize(stopper, threads[index]);
    for (unsigned index = 0; index < count; index++) {
        if (!threads[index]->seized)
            continue;
        /* A thread on the tracer's own core has been off it since the tracer woke. */
        bool displaced =
            threads[index]->core == sched_getcpu() && threads[index]->state == THREAD_RUNNING;
        threads[index]->disturbed_ns = monotonic_ns();
        threads[index]->displaced_ns = displaced ? threads[index]->disturbed_ns - start_ns : 0;
        trace_interrupt(threads[index]->task.tid);
    }
}

static bool any_on_other_core(const GPtrArray *threads)
{
    int core = sched_getcpu();
    for (unsigned index = 0; index < threads->len; index++)
        if (((const struct thread *)threads->pdata[index])->core != core)
            return true;
    return false;
}

static void await_pending(struct stopper *stopper, bool all, int64_t poll_end_ns,
                          int64_t deadline_ns)
{
    struct trace_event event;
    while (all ? stopper_is_busy(stopper) : stopper->pending->len > 0) {
        if (trace_peek_event(&event))
            handle_event(stopper, &event);
        else if (monotonic_ns() >= poll_end_ns && !trace_await_event(deadline_ns))
            return;
    }
}

void stopper_rehearse(struct stopper *stopper, const GPtrArray *threads)
{
    for (unsigned index = 0; threads->len <= GROUP_THREADS && index < threads->len; index++) {
        const struct thread *thread = threads->pdata[index];
        if (thread->state == THREAD_RUNNING && thread->core != sched_getcpu())
            capture_rehearse(stopper->roster->outbox, thread);
    }
}

void stopper_stop(struct stopper *stopper, const GPtrArray *threads, int64_t woke_ns)
{
    if (threads->len == 0)
        return;
    for (unsigned index = 0; index < threads->len; index++)
        witness_prepare(threads->pdata[index]);
    for (unsigned first = 0; first < threads->len; first += GROUP_THREADS) {
        if (first > 0)
            stopper_handle_events(stopper);
        stop_group(stopper, (struct thread **)threads->pdata + first,
                   MIN(GROUP_THREADS, threads->len - first), first ? monotonic_ns() : woke_ns);
    }
    int64_t now_ns = monotonic_ns();
    await_pending(stopper, false, any_on_other_core(threads) ? now_ns + POLL_NS : 0,
                  now_ns + WAIT_NS);
    /* SIGCHLD may have been taken for an event that is still there. */
    stopper_handle_events(stopper);
}

void stopper_prune(struct stopper *stopper)
{
    stopper_handle_events(stopper);
    repairer_prune(&stopper->repairer);
    for (unsigned index = stopper->pending->len; index-- > 0;) {
        struct thread *thread = stopper->pending->pdata[index];
        if (thread->ended || !trace_interrupt(thread->task.tid))
            forget_seizure(stopper, thread);
    }
}

void stopper_finish(struct stopper *stopper)
{
    stopper_prune(stopper);
    unsigned rounds = 0;
    do
        await_pending(stopper, true, 0, monotonic_ns() + FINAL_WAIT_NS);
    while (++rounds < MAX_FINAL_WAITS && repairer_has_moved(&stopper->repairer));
    repairer_abandon(&stopper->repairer);
    await_pending(stopper, true, 0, monotonic_ns() + FINAL_WAIT_NS);
}

bool stopper_is_busy(const struct stopper *stopper)
{
    return stopper->pending->len > 0 || stopper->repairer.completing->len > 0;
}
