#include "sampler/tracer/stop/stopper.h"

#include <sched.h>

#include "lib/base/clock.h"

/* A proxy wakes before the tick, to leave its idle state and warm its caches. How long that takes
 * depends on the machine. These steps settle on a lead that is enough for five ticks in six. */
#define LONGEST_LEAD_NS (400 * NS_PER_US)
#define LEAD_STEP_UP_NS (20 * NS_PER_US)
#define LEAD_STEP_DOWN_NS (4 * NS_PER_US)
/* Its partner takes about this long after the tick to get its core. */
#define PREEMPTION_NS (10 * NS_PER_US)
/* How long either of two partners spins for the other. */
#define PARTNER_WAIT_NS (300 * NS_PER_US)
/* A thread on another core stops sooner than its stopper could sleep and wake. */
#define POLL_NS (80 * NS_PER_US)
/* For so long a stopper searches for a thread that came from another core. The core may be another
 * program's, which waits meanwhile. */
#define SEARCH_NS (500 * NS_PER_US)
/* How long an exec may have to wait for a stopper that is caught in a seize. */
#define SEIZE_NS (2 * NS_PER_MS)
/* A real-time thread could keep a stopper off its core, and so keep its tracee stopped. The main
 * thread moves such a stopper at the next tick. If that tick is much further off than this, the
 * stopper waits for its tracees unpinned. */
#define PINNED_WAIT_NS (10 * NS_PER_MS)
#define PRUNE_PERIOD_NS (100 * NS_PER_MS)

enum {
    STACK_BYTES = 512 << 10,
    OFFER_NONE = 0,
    OFFER_TAKEN = -1,
};

static struct core_role role_of(const struct stopper *stopper, const struct plan *plan)
{
    return plan && stopper->core != NO_CORE && !stopper->stops.queue->is_closed
               ? plan->cores[stopper->core].role
               : (struct core_role){0};
}

static int64_t lead_ns(const struct stopper *stopper, const struct plan *plan)
{
    return role_of(stopper, plan).kind == ROLE_PROXY
               ? MIN(stopper->lead_ns, plan->schedule.interval_ns / 4)
               : 0;
}

static struct tick next_tick(const struct stopper *stopper, const struct plan *plan,
                             int64_t after_ns)
{
    return role_of(stopper, plan).kind == ROLE_NONE ? (struct tick){.time_ns = NO_TICK}
                                                    : schedule_next(&plan->schedule, after_ns);
}

static void set_alarm(struct stopper *stopper, int64_t time_ns)
{
    if (time_ns != stopper->alarm_ns)
        trace_set_alarm(time_ns);
    stopper->alarm_ns = time_ns;
}

static void handle_events(struct stopper *stopper)
{
    for (struct trace_event event; trace_peek_event(&event);)
        stops_handle_event(&stopper->stops, &event);
}

static bool is_on_its_core(struct stopper *stopper)
{
    if (stopper->is_pinned && sched_getcpu() == stopper->core)
        return true;
    /* The main thread may have moved it off its core, because it was kept waiting there. */
    handle_events(stopper);
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(stopper->core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    stopper->is_pinned = true;
    return false;
}

void stopper_unpin(struct stopper *stopper)
{
    const cpu_set_t *cores = &stopper->stops.queue->allowed_cores;
    if (atomic_exchange(&stopper->is_pinned, false))
        pthread_setaffinity_np(stopper->thread, sizeof *cores, cores);
}

/* The timer must be set on the stopper's own core. Fired from another, it would flag the thread
 * some microseconds before interrupting it, and the thread would stop in its next system call. */
static void prepare_for_tick(struct stopper *stopper)
{
    int64_t now_ns = monotonic_ns(), lead = lead_ns(stopper, stopper->plan);
    stopper->tick = next_tick(stopper, stopper->plan, MAX(now_ns + lead, stopper->served_ns));
    int64_t alarm_ns = stopper->tick.time_ns - lead;
    if (stopper->stops.pending->len > 0 && alarm_ns - now_ns > 2 * PINNED_WAIT_NS) {
        stopper_unpin(stopper);
        alarm_ns = MIN(now_ns + PRUNE_PERIOD_NS, alarm_ns - PINNED_WAIT_NS);
    } else if (stopper->tick.time_ns != NO_TICK && !is_on_its_core(stopper)) {
        stopper->alarm_ns = 0;
    }
    set_alarm(stopper, alarm_ns);
}

/* Only the kernel knows whether there are tracees: a thread that was killed in its stop is still
 * traced, but no longer pending. */
static void prepare_for_seize(struct stopper *stopper)
{
    stopper->pending = stopper->stops.pending->len + 1;
    stopper->stops.has_tracees = trace_has_tracees();
    if (!stopper->stops.has_tracees)
        return;
    trace_take_alarm();
    set_alarm(stopper, monotonic_ns() + SEIZE_NS);
}

/* Polls briefly, until no more stops are pending than that. */
static void poll_for_stop(struct stopper *stopper, unsigned pending)
{
    for (int64_t end_ns = monotonic_ns() + POLL_NS;
         stopper->stops.pending->len > pending && monotonic_ns() < end_ns;)
        handle_events(stopper);
}

/* Call it while `occupier` is still on its core. */
static struct arrival arrival_of(struct stopper *occupier, int64_t woke_ns)
{
    struct task_switches switches;
    return (struct arrival){
        task_read_switches(&occupier->task, &switches) ? switches.charged_at_ns : -1, woke_ns};
}

static void stop_displaced(struct stopper *stopper, struct tick tick, struct stopper *occupier,
                           int64_t woke_ns)
{
    struct arrival arrival = arrival_of(occupier, woke_ns);
    struct displaced displaced;
    int64_t start_ns = monotonic_ns();
    if (!displaced_find(stopper->plan, occupier->core, arrival, start_ns + SEARCH_NS, &displaced)) {
        _Atomic int64_t *longest_ns = &stopper->stops.queue->longest_search_ns;
        int64_t search_ns = monotonic_ns() - start_ns;
        if (search_ns > *longest_ns)
            *longest_ns = search_ns;
        return;
    }
    prepare_for_seize(stopper);
    stops_begin_displaced(&stopper->stops, stopper->plan, tick, occupier->core, arrival,
                          &displaced);
}

static bool change_offer(struct stopper *occupier, int64_t from_ns, int64_t to_ns)
{
    return atomic_compare_exchange_strong(&occupier->offered_ns, &from_ns, to_ns);
}

/* Makes the stop for its partner, if that occupies its core just now. */
static void take_offer(struct stopper *stopper, struct stopper *occupier)
{
    int64_t offered_ns = occupier->offered_ns;
    if (offered_ns <= OFFER_NONE || !change_offer(occupier, offered_ns, OFFER_TAKEN))
        return;
    unsigned pending = stopper->stops.pending->len;
    struct tick tick = {offered_ns, schedule_period_ns(&stopper->plan->schedule)};
    stop_displaced(stopper, tick, occupier, occupier->woke_ns);
    change_offer(occupier, OFFER_TAKEN, OFFER_NONE);
    poll_for_stop(stopper, pending);
}

/* Keeps the core until the proxy has sent its interrupt. False if the proxy did not come. */
static bool await_proxy(struct stopper *stopper, struct tick tick, const struct stopper *proxy)
{
    if (monotonic_ns() > tick.time_ns + PARTNER_WAIT_NS)
        trace_ring_alarm(proxy->thread);
    prepare_for_tick(stopper);
    while (stopper->offered_ns != OFFER_NONE && monotonic_ns() < stopper->woke_ns + PARTNER_WAIT_NS)
        continue;
    return atomic_exchange(&stopper->offered_ns, OFFER_NONE) != tick.time_ns;
}

/* Returns when the partner has woken for the tick, or is late. */
static void prepare_as_proxy(struct stopper *stopper, struct tick tick, struct stopper *occupier,
                             int64_t woke_ns)
{
    struct plan *plan = stopper->plan;
    struct arrival arrival = arrival_of(stopper, woke_ns);
    struct displaced displaced;
    /* The thread may have moved here. If not, the search has warmed the caches. */
    if (displaced_find_on(plan, occupier->core, arrival, &displaced) ||
        displaced_find(plan, stopper->core, arrival, tick.time_ns, &displaced)) {
        stopper->displaced_ns = tick.time_ns;
        prepare_for_seize(stopper);
        stops_begin_displaced(&stopper->stops, plan, tick, stopper->core, arrival, &displaced);
        return;
    }
    const struct core_plan *busy = &plan->cores[occupier->core];
    if (busy->count > 0)
        stops_prefetch(&stopper->stops, planned_at(plan->candidates, busy->first));
    int64_t step_ns =
        monotonic_ns() > tick.time_ns + PREEMPTION_NS ? LEAD_STEP_UP_NS : -LEAD_STEP_DOWN_NS;
    stopper->lead_ns = CLAMP(stopper->lead_ns + step_ns, 0, LONGEST_LEAD_NS);
    while (occupier->served_ns < tick.time_ns && monotonic_ns() < tick.time_ns + PARTNER_WAIT_NS)
        continue;
}

static void take_tick(struct stopper *stopper, int64_t woke_ns)
{
    struct plan *plan = stopper->plan;
    struct tick tick = next_tick(stopper, plan, stopper->tick.time_ns - 1);
    struct core_role role = role_of(stopper, plan);
    if (tick.time_ns != stopper->tick.time_ns || woke_ns < tick.time_ns - lead_ns(stopper, plan) ||
        !is_on_its_core(stopper))
        return;
    /* Its arrival is at an unbiased instant only if it was asleep when its timer fired. */
    bool was_asleep = stopper->slept_ns < stopper->alarm_ns;
    struct stopper *partner = stopper->by_core[role.partner];
    /* A proxy that has displaced a thread is busy with that one. */
    bool has_proxy = was_asleep && role.kind == ROLE_OCCUPY && partner &&
                     partner->start_errno == 0 && partner->displaced_ns != tick.time_ns;
    stopper->woke_ns = woke_ns;
    stopper->offered_ns = has_proxy ? tick.time_ns : OFFER_NONE;
    stopper->served_ns = tick.time_ns;
    if (was_asleep && role.kind == ROLE_PROXY && partner)
        prepare_as_proxy(stopper, tick, partner, woke_ns);
    else if (was_asleep && !(has_proxy && await_proxy(stopper, tick, partner)))
        stop_displaced(stopper, tick, stopper, woke_ns);
}

/* Each thread is released as soon as it has stopped, so that none waits for the rest. */
static void carry_out_orders(struct stopper *stopper)
{
    struct plan *plan = stopper->plan;
    for (unsigned index = 0; index < plan->orders->len; index++) {
        const struct planned_thread *thread = planned_at(plan->orders, index);
        unsigned pending = stopper->stops.pending->len;
        prepare_for_seize(stopper);
        stops_begin_ordered(&stopper->stops, plan, thread);
        if (thread->reason == STOP_ON_CORE && thread->core != sched_getcpu())
            poll_for_stop(stopper, pending);
        handle_events(stopper);
    }
    plan->orders_done = true;
}

static void replace_plan(struct stopper *stopper, struct plan *plan)
{
    if (stopper->plan)
        stopper->plan->users--;
    stopper->plan = plan;
}

static void act(struct stopper *stopper)
{
    int64_t woke_ns = monotonic_ns();
    trace_take_alarm();
    struct plan *plan = atomic_exchange(&stopper->mailbox, NULL);
    if (plan)
        replace_plan(stopper, plan);
    if (plan && stopper->core == NO_CORE)
        carry_out_orders(stopper);
    if (role_of(stopper, stopper->plan).kind == ROLE_NONE)
        replace_plan(stopper, NULL);
    if (stopper->tick.time_ns != NO_TICK)
        take_tick(stopper, woke_ns);
    struct core_role role = role_of(stopper, stopper->plan);
    if (role.kind == ROLE_PROXY && stopper->by_core[role.partner])
        take_offer(stopper, stopper->by_core[role.partner]);
    if (stopper->must_abandon)
        stops_abandon_transfers(&stopper->stops);
    if (woke_ns - stopper->pruned_ns >= PRUNE_PERIOD_NS) {
        stopper->pruned_ns = woke_ns;
        stops_prune(&stopper->stops);
    }
}

static void *run(void *context)
{
    struct stopper *stopper = context;
    task_init(&stopper->task, stopper->task.directory, gettid());
    if (stopper->core != NO_CORE)
        task_share(&stopper->task, TASK_SCHED, TASK_SCHED);
    handle_events(
        stopper); /* if seccomp forbids waitid, the tracer exits here, before its first stop */
    if (!trace_init_alarm()) {
        stopper->start_errno = errno;
        return NULL;
    }
    for (stopper->start_errno = 0;;) {
        act(stopper);
        prepare_for_tick(stopper);
        stopper->pending = stopper->stops.pending->len;
        stopper->slept_ns = monotonic_ns();
        /* Check the mailbox again: the main thread may have seen the old alarm, and so not woken
         * us. */
        struct trace_event event;
        if (!stopper->mailbox && trace_await_event(&event)) {
            stops_handle_event(&stopper->stops, &event);
            stopper->slept_ns = monotonic_ns();
        }
    }
}

struct stopper *stopper_start(int core, struct stopper *_Atomic *by_core, struct stop_queue *queue,
                              const struct task_directory *own_threads)
{
    struct stopper *stopper = g_new(struct stopper, 1);
    *stopper = (struct stopper){core,
                                by_core,
                                .task.directory = own_threads,
                                .start_errno = EINPROGRESS,
                                .lead_ns = LONGEST_LEAD_NS / 2,
                                .is_pinned = core != NO_CORE,
                                .tick.time_ns = NO_TICK};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (core != NO_CORE) {
        cpu_set_t cores;
        CPU_ZERO(&cores);
        CPU_SET(core, &cores);
        pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    }
    int failure = stops_init(&stopper->stops, queue)
                      ? pthread_create(&stopper->thread, &attributes, run, stopper)
                      : errno;
    pthread_attr_destroy(&attributes);
    if (failure) {
        stops_deinit(&stopper->stops);
        g_free(stopper);
    }
    errno = failure;
    return failure ? NULL : stopper;
}

void stopper_give(struct stopper *stopper, struct plan *plan, int64_t now_ns)
{
    plan->users++;
    struct plan *unused = atomic_exchange(&stopper->mailbox, plan);
    if (unused)
        unused->users--;
    int64_t lead = lead_ns(stopper, plan);
    int64_t due_ns =
        stopper->core == NO_CORE ? now_ns : next_tick(stopper, plan, now_ns + lead).time_ns;
    if (stopper->start_errno == 0 && due_ns - lead < stopper->alarm_ns)
        trace_ring_alarm(stopper->thread);
}

void stopper_abandon_transfers(struct stopper *stopper)
{
    stopper->must_abandon = true;
    if (stopper->start_errno == 0)
        trace_ring_alarm(stopper->thread);
}
