#include "sampler/tracer/stop/stoppers.h"

#include "lib/base/clock.h"
#include "lib/base/resources.h"

bool stoppers_init(struct stoppers *stoppers, const struct tracer_config *config)
{
    memset(stoppers, 0, sizeof *stoppers);
    stoppers->queue.config = config;
    uname(&stoppers->queue.system);
    stoppers->plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_destroy);
    cores_init(&stoppers->cores);
    stoppers->other_work = stoppers->queue.allowed_cores = stoppers->cores.allowed;
    if (!task_directory_open(&stoppers->own_threads, getpid()))
        return false;
    stoppers->remote =
        stopper_start(NO_CORE, stoppers->by_core, &stoppers->queue, &stoppers->own_threads);
    if (!stoppers->remote)
        return false;
    while (stoppers->remote->start_errno == EINPROGRESS)
        g_usleep(50);
    errno = stoppers->remote->start_errno;
    stoppers->lacked_timer = errno != 0;
    return errno == 0;
}

static bool is_overdue(const struct stoppers *stoppers, unsigned core)
{
    return stoppers->by_core[core]->served_ns < stoppers->states[core].expected_ns;
}

bool stoppers_can_watch(const struct stoppers *stoppers, int core)
{
    return core_is_allowed(&stoppers->cores, core) && stoppers->own_threads.has_sched &&
           !stoppers->states[core].start_errno;
}

bool stoppers_watch(const struct stoppers *stoppers, int core)
{
    return core_is_allowed(&stoppers->cores, core) && stoppers->states[core].has_role &&
           !is_overdue(stoppers, core);
}

static bool provide_stopper(struct stoppers *stoppers, unsigned core)
{
    struct core_stopper *state = &stoppers->states[core];
    if (!stoppers->by_core[core] && !state->start_errno && stoppers->own_threads.has_sched) {
        stoppers->by_core[core] =
            stopper_start((int)core, stoppers->by_core, &stoppers->queue, &stoppers->own_threads);
        state->start_errno = resources_start_errno(errno);
    }
    return stoppers->by_core[core] != NULL;
}

void stoppers_tell_shortfall(const struct stoppers *stoppers, struct sampler_shortfall *shortfall)
{
    for (unsigned core = 0; core < CPU_SETSIZE; core++) {
        const struct stopper *stopper = stoppers->by_core[core];
        int code = stoppers->states[core].start_errno;
        if (code == EAGAIN || code == ENOMEM)
            shortfall->stopper_errno = code;
        shortfall->lacked_timer |= stopper && stopper->start_errno == EAGAIN;
    }
}

/* A real-time thread can keep a stopper off its core, and so keep the stopper's tracees stopped.
 * This moves the stopper to the other cores. It returns by itself. */
static void move_if_kept_waiting(const struct stoppers *stoppers, unsigned core)
{
    cpu_set_t others = stoppers->cores.allowed;
    CPU_CLR(core, &others);
    struct stopper *stopper = stoppers->by_core[core];
    struct task_stat stat;
    if (stopper->pending > 0 && is_overdue(stoppers, core) &&
        task_read_stat(&stopper->task, &stat) && stat.state == 'R')
        pthread_setaffinity_np(stopper->thread, sizeof others, &others);
}

static void give_to_core(struct stoppers *stoppers, unsigned core, struct plan *plan,
                         int64_t now_ns)
{
    struct core_stopper *state = &stoppers->states[core];
    bool has_role = plan->cores[core].role.kind != ROLE_NONE && provide_stopper(stoppers, core);
    if (state->has_role && has_role)
        move_if_kept_waiting(stoppers, core);
    else if (state->has_role)
        stopper_unpin(stoppers->by_core[core]);
    if (has_role || state->has_role)
        stopper_give(stoppers->by_core[core], plan, now_ns);
    state->expected_ns =
        state->has_role && state->next_ns <= plan->tick.time_ns ? state->next_ns : 0;
    state->next_ns = schedule_next(&plan->schedule, now_ns).time_ns;
    state->has_role = has_role;
}

static void keep_off_busy_cores(struct stoppers *stoppers)
{
    cpu_set_t chosen = cores_for_other_work(&stoppers->cores);
    if (CPU_EQUAL(&chosen, &stoppers->other_work))
        return;
    stoppers->other_work = chosen;
    pthread_setaffinity_np(stoppers->remote->thread, sizeof chosen, &chosen);
    pthread_setaffinity_np(stoppers->watchdog, sizeof chosen, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

static void free_unused_plans(struct stoppers *stoppers)
{
    for (unsigned index = stoppers->plans->len; index-- > 0;) {
        struct plan *plan = stoppers->plans->pdata[index];
        if (plan->users > 0)
            continue;
        stoppers->ordered = stoppers->ordered == plan ? NULL : stoppers->ordered;
        g_ptr_array_remove_index_fast(stoppers->plans, index);
    }
}

void stoppers_publish(struct stoppers *stoppers, struct plan *plan)
{
    unsigned count = stoppers->cores.count;
    int64_t now_ns = monotonic_ns();
    struct core_role roles[CPU_SETSIZE];
    cores_update(&stoppers->cores, now_ns);
    placement_assign(stoppers->cores.use, count, roles);
    plan_finish(plan);
    for (unsigned core = 0; core < count && plan->candidates->len > 0; core++)
        plan->cores[core].role = roles[core];
    free_unused_plans(stoppers);
    g_ptr_array_add(stoppers->plans, plan);
    for (unsigned core = 0; core < count; core++)
        give_to_core(stoppers, core, plan, now_ns);
    keep_off_busy_cores(stoppers);
    if (plan->orders->len == 0)
        return;
    stoppers->ordered = plan;
    stopper_give(stoppers->remote, plan, now_ns);
}

static void gather_results(struct stoppers *stoppers)
{
    GQueue fresh = G_QUEUE_INIT;
    for (struct stop_result *result = atomic_exchange(&stoppers->queue.results, NULL); result;
         result = result->next)
        g_queue_push_head(&fresh, result);
    for (struct stop_result *result; (result = g_queue_pop_head(&fresh));) {
        GList *before = stoppers->results.tail;
        while (before && ((struct stop_result *)before->data)->tick.time_ns > result->tick.time_ns)
            before = before->prev;
        g_queue_insert_after(&stoppers->results, before, result);
    }
}

struct stop_result *stoppers_next_result(struct stoppers *stoppers, int64_t before_ns)
{
    gather_results(stoppers);
    const struct stop_result *first = g_queue_peek_head(&stoppers->results);
    return first && first->tick.time_ns < before_ns ? g_queue_pop_head(&stoppers->results) : NULL;
}

bool stoppers_are_busy(const struct stoppers *stoppers)
{
    bool has_orders =
        stoppers->ordered && !stoppers->ordered->orders_done && !stoppers->queue.is_closed;
    return has_orders || stoppers->queue.open_stops > 0;
}

void stoppers_close(struct stoppers *stoppers)
{
    stoppers->queue.is_closed = true;
    for (unsigned core = 0; core < stoppers->cores.count; core++)
        if (stoppers->by_core[core])
            stopper_unpin(stoppers->by_core[core]);
}

void stoppers_abandon_transfers(struct stoppers *stoppers)
{
    stopper_abandon_transfers(stoppers->remote);
    for (unsigned core = 0; core < stoppers->cores.count; core++)
        if (stoppers->by_core[core])
            stopper_abandon_transfers(stoppers->by_core[core]);
}
