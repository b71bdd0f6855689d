#include "sampler/tracer/plan/choose.h"

#include "lib/base/clock.h"
#include "sampler/tracer/account/locks.h"
#include "sampler/tracer/account/samples.h"
#include "sampler/tracer/tasks/children.h"

enum {
    /* Every so many ticks, one thread that waits for a core is stopped for its stack. */
    CORE_WAIT_TURN_TICKS = 4,
    COMPUTING_SAMPLES = 16,
    FEW_SLEEPS = 8,
};

struct choosing {
    struct poller *poller;
    struct stoppers *stoppers;
    struct plan *plan;
    struct thread *next_in_turn;           /* the thread whose turn that is, or NULL */
    const struct planned_process *process; /* the last that was added */
};

void choose_forget(struct thread *thread)
{
    g_clear_pointer(&thread->choice.handle, thread_handle_release);
    thread->choice.is_candidate = false;
}

static struct sparing spare(const struct choosing *choosing, struct thread *thread)
{
    static const char *const reasons[] = {
        [SPARE_MAIN_THREAD] = "it is the main thread",
        [SPARE_TRACER] = "it is another stopframe's tracer",
        [SPARE_TRANSFERS] = "it makes large transfers",
        [SPARE_STREAMS] = "a stop would cut short its writes or receives",
        [SPARE_RESTARTS] = "a stop made its call start over",
        [SPARE_EXEC] = "it has just started, and may exec a set-uid program",
        [SPARE_UNSUPPORTED] = "its architecture is not supported",
    };
    struct sparing sparing = thread_sparing(choosing->poller, thread);
    struct thread_choice *choice = &thread->choice;
    if (sparing.reason != SPARE_NOT && sparing.reason != choice->logged_reason &&
        thread->poll.state == THREAD_RUNNING) {
        outbox_log(choosing->poller->table->outbox, "thread %d: spared stops, as %s",
                   thread->task.tid, reasons[sparing.reason]);
        choice->logged_reason = sparing.reason;
    }
    return sparing;
}

/* A thread that waits for a core stays seized until it gets one, and a leak check that begins
 * meanwhile would fail. */
static bool may_stay_seized(const struct choosing *choosing, const struct thread *thread)
{
    return plan_runnable_on(choosing->plan, thread->poll.core) <= 1 ||
           !task_table_modules(thread)->has_sanitizer;
}

/* Until the thread has enough samples, the kernel's counts of its user and system time decide. */
static bool only_computes(const struct thread *thread)
{
    const struct task_usage *usage = &thread->accounts.usage;
    return thread->sample.outside_calls >= COMPUTING_SAMPLES ||
           (!thread->sample.was_in_call && usage->user_ticks >= COMPUTING_SAMPLES &&
            usage->kernel_ticks <= usage->user_ticks / 100);
}

static int64_t estimate_virtual_runtime_ns(const struct thread *thread)
{
    const struct thread_handle *handle = thread->choice.handle;
    int64_t offset_ns = handle->virtual_offset_ns;
    return offset_ns ? offset_ns + (int64_t)MAX(handle->cpu_ns, thread->poll.clock.cpu_ns)
                     : INT64_MIN;
}

static void add_to_plan(struct choosing *choosing, struct thread *thread, enum stop_reason reason,
                        int64_t spared_until_ns)
{
    if (!choosing->process || choosing->process->program.process != thread->process->number) {
        struct program_hints program = task_table_program(thread);
        struct planned_process process = {program,
                                          locks_for_stops(thread->process),
                                          thread->process->modules.has_sanitizer,
                                          thread->process->image,
                                          choosing->poller->checks_kernel_stack,
                                          !choosing->poller->rules.privileged};
        choosing->process = plan_add_process(choosing->plan, &process);
    }
    const struct thread_poll *poll = &thread->poll;
    thread->choice.handle =
        thread->choice.handle ?: thread_handle_create(thread->task.directory, thread->task.tid);
    struct planned_thread planned = {
        .handle = thread->choice.handle,
        .process = choosing->process,
        .reason = reason,
        .core = poll->core,
        .clock = poll->clock,
        .only_computes = only_computes(thread),
        .has_young_children = !choosing->poller->options->single_moment &&
                              children_may_signal_soon(thread, choosing->plan->tick.time_ns),
        .was_on_core = poll->switches_tick == choosing->poller->table->ticks && poll->on_core,
        .sleeps = poll->state != THREAD_RUNNING ? UNKNOWN_SLEEPS
                  : reason == STOP_ON_CORE      ? (int64_t)poll->switches.sleeps
                                                : thread->accounts.sleeps,
        .virtual_runtime_ns = estimate_virtual_runtime_ns(thread),
        .spared_until_ns = spared_until_ns,
        .stack = thread->stack,
        .last_sleep = poll->last_sleep,
    };
    plan_add_thread(choosing->plan, &planned);
}

static bool is_runnable_and_unsampled(const struct choosing *choosing, const struct thread *thread)
{
    return !thread->ended && thread->poll.state == THREAD_RUNNING &&
           thread->stops.tick_ns < choosing->plan->tick.time_ns;
}

static bool stack_is_known(const struct thread *thread)
{
    return thread->sample.has_stack && thread->sample.is_current;
}

static bool can_be_displaced(const struct choosing *choosing, const struct thread *thread)
{
    return !thread->poll.real_time &&
           !(thread->accounts.has_slept &&
             preemption_fails(&choosing->poller->table->preemption, choosing->plan->tick.time_ns));
}

/* A remote stop cannot check the kernel stack first. So a new thread that sleeps often, or is much
 * in the kernel, is left to the stopper on its core. Any other thread gets its first sample a tick
 * sooner, by a remote stop. */
static bool awaits_stopper(const struct choosing *choosing, const struct thread *thread)
{
    const struct task_usage *usage = &thread->accounts.usage;
    return choosing->poller->checks_kernel_stack &&
           (thread->poll.switches.sleeps > FEW_SLEEPS ||
            usage->kernel_ticks > usage->user_ticks / 20) &&
           can_be_displaced(choosing, thread) && may_stay_seized(choosing, thread) &&
           stoppers_can_watch(choosing->stoppers, thread->poll.core);
}

static enum stop_reason choose_for_runnable(const struct choosing *choosing, struct thread *thread)
{
    const struct sampler_options *options = choosing->poller->options;
    struct runnable_thread facts = {
        .was_watched = thread->choice.is_candidate &&
                       stoppers_watch(choosing->stoppers, thread->poll.core) &&
                       thread->stops.discarded_ns < choosing->plan->tick.time_ns,
        .stack_is_due = may_stay_seized(choosing, thread) &&
                        (options->single_moment || options->stop_policy == STOP_ALL ||
                         thread == choosing->next_in_turn || !thread->sample.has_worked ||
                         thread->locks.holding_tick == choosing->poller->table->ticks),
        .stack_is_known = stack_is_known(thread),
    };
    /* Finding out whether it is on a core costs a read, which most threads do not need. */
    if (facts.was_watched && policy_choose(facts) == STOP_NOT_NEEDED)
        return STOP_NOT_NEEDED;
    facts.on_core = thread_is_on_core(choosing->poller, thread);
    facts.was_watched |= awaits_stopper(choosing, thread);
    return policy_choose(facts);
}

static void order_for_runnable(struct choosing *choosing, struct thread *thread,
                               struct sparing sparing)
{
    struct task_table *table = choosing->poller->table;
    struct tick tick = choosing->plan->tick;
    bool is_claimed = thread_is_claimed(thread);
    enum stop_reason reason =
        sparing.until_ns == INT64_MAX ? STOP_NOT_NEEDED : choose_for_runnable(choosing, thread);
    if (reason != STOP_NOT_NEEDED && !is_claimed && tick.time_ns >= sparing.until_ns) {
        add_to_plan(choosing, thread, reason, 0);
        return;
    }
    if (reason == STOP_ON_CORE && thread->choice.handle && sparing.reason != SPARE_STREAMS)
        thread->choice.handle->missed_ns += tick.period_ns;
    if (reason == STOP_CORE_WAIT && is_claimed && thread == choosing->next_in_turn)
        thread->choice.handle->missed_turns_ns += tick.period_ns;
    if (is_claimed || choosing->poller->options->single_moment)
        return;
    bool seems_asleep = !thread->sample.exists || (thread->sample.state != THREAD_RUNNING &&
                                                   thread->sample.state != THREAD_WOKEN);
    bool is_never_stopped = sparing.until_ns == INT64_MAX;
    if (seems_asleep || is_never_stopped)
        thread_is_on_core(choosing->poller, thread); /* for its count of sleeps */
    if (is_never_stopped)
        sample_send_unsampled(table, thread, tick);
    else if (seems_asleep)
        sample_send_stackless(table, thread, tick, AWAKE_WEIGHT, true);
}

/* The remote stopper runs a little after the scan, and checks again who is on a core. If it were
 * given only the threads that the scan found on one, it would never see the start of a burst of
 * work. */
static bool may_get_unwatched_core(const struct choosing *choosing, const struct thread *thread,
                                   struct sparing sparing)
{
    return (!can_be_displaced(choosing, thread) ||
            !core_is_allowed(&choosing->stoppers->cores, thread->poll.core)) &&
           !choosing->poller->options->single_moment && !thread_is_claimed(thread) &&
           thread->stops.tick_ns < choosing->plan->tick.time_ns &&
           choosing->plan->tick.time_ns >= sparing.until_ns;
}

static void give_orders(struct choosing *choosing, struct thread *thread, struct sparing sparing)
{
    unsigned orders = choosing->plan->orders->len;
    if (thread->poll.wants_stop)
        add_to_plan(choosing, thread, STOP_ASLEEP, 0);
    else if (is_runnable_and_unsampled(choosing, thread))
        order_for_runnable(choosing, thread, sparing);
    if (choosing->plan->orders->len == orders && may_get_unwatched_core(choosing, thread, sparing))
        add_to_plan(choosing, thread, STOP_ON_CORE, 0);
}

static void choose_for_thread(struct choosing *choosing, struct thread *thread, bool gives_orders)
{
    struct cores *cores = &choosing->stoppers->cores;
    const struct thread_poll *poll = &thread->poll;
    struct sparing sparing = spare(choosing, thread);
    if (gives_orders)
        give_orders(choosing, thread, sparing);
    bool is_candidate = sparing.until_ns != INT64_MAX && sparing.reason != SPARE_STREAMS &&
                        can_be_displaced(choosing, thread) && may_stay_seized(choosing, thread) &&
                        !choosing->poller->options->single_moment;
    if (gives_orders)
        thread->choice.is_candidate = is_candidate;
    if (poll->state == THREAD_RUNNING)
        cores_note_runnable(cores, poll->core, !thread->accounts.has_slept);
    if (!is_candidate)
        return;
    add_to_plan(choosing, thread, STOP_DISPLACED, sparing.until_ns);
    if (poll->state == THREAD_RUNNING || poll->moved_tick == choosing->poller->table->ticks)
        cores_note_use(cores, poll->core, monotonic_ns());
}

/* A thread that has only ever computed waits for a core where its running samples are. One that
 * computes in phases needs turns in all of them, or the others would take its whole wait. */
static bool needs_turns(const struct thread *thread)
{
    return thread->accounts.has_slept || thread->sample.was_in_call || !only_computes(thread);
}

/* Counts the runnable threads of each core, and picks the next in turn. */
static void count_runnable(struct choosing *choosing, const GPtrArray *threads)
{
    for (unsigned index = 0; index < threads->len; index++) {
        struct thread *thread = threads->pdata[index];
        if (!thread->ended && thread->poll.state == THREAD_RUNNING &&
            (unsigned)thread->poll.core < choosing->plan->core_count)
            choosing->plan->cores[thread->poll.core].runnable_count++;
        const struct thread *earliest = choosing->next_in_turn;
        if (choosing->poller->table->ticks % CORE_WAIT_TURN_TICKS == 0 &&
            is_runnable_and_unsampled(choosing, thread) && !stack_is_known(thread) &&
            needs_turns(thread) && thread_sparing(choosing->poller, thread).reason == SPARE_NOT &&
            (!earliest || thread->choice.turn_tick < earliest->choice.turn_tick))
            choosing->next_in_turn = thread;
    }
}

void choose_stops(struct poller *poller, struct stoppers *stoppers, const GPtrArray *threads,
                  bool gives_orders, struct plan *plan)
{
    struct choosing choosing = {poller, stoppers, .plan = plan};
    cores_begin_tick(&stoppers->cores);
    count_runnable(&choosing, threads);
    if (choosing.next_in_turn)
        choosing.next_in_turn->choice.turn_tick = poller->table->ticks;
    for (unsigned index = 0; index < threads->len; index++)
        if (!((const struct thread *)threads->pdata[index])->ended)
            choose_for_thread(&choosing, threads->pdata[index], gives_orders);
}
