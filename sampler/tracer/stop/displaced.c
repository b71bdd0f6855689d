#include "sampler/tracer/stop/displaced.h"

#include "lib/base/clock.h"

/* The stoppers search at the same time, each from another place in the list, and share what they
 * read. A reading made after this stopper arrived is still true of the thread that it displaced. */
static bool was_displaced(const struct planned_thread *thread, struct arrival arrival,
                          struct displaced *found)
{
    struct thread_handle *handle = thread->handle;
    if (handle->read_ns > arrival.woke_ns && handle->charged_at_ns != arrival.charged_at_ns)
        return false;
    int64_t read_ns = monotonic_ns();
    if (!task_read_clock(&handle->task, &found->clock))
        return false;
    /* The cheaper file shows most threads not to have run since they were last read. */
    bool has_run = found->clock.cpu_ns != MAX(thread->clock.cpu_ns, handle->cpu_ns) ||
                   handle->charged_at_ns == arrival.charged_at_ns ||
                   !handle->task.directory->has_schedstat;
    has_run = has_run && task_read_switches(&handle->task, &found->switches);
    if (has_run) {
        handle->charged_at_ns = found->switches.charged_at_ns;
        handle->cpu_ns = found->clock.cpu_ns;
        handle->virtual_offset_ns =
            found->switches.virtual_runtime_ns - (int64_t)found->clock.cpu_ns;
    }
    handle->read_ns = read_ns;
    found->thread = thread;
    return has_run && found->switches.charged_at_ns == arrival.charged_at_ns;
}

bool displaced_find_on(const struct plan *plan, unsigned core, struct arrival arrival,
                       struct displaced *found)
{
    const struct core_plan *home = &plan->cores[core];
    for (unsigned index = 0; index < home->count; index++)
        if (was_displaced(planned_at(plan->candidates, home->first + index), arrival, found))
            return true;
    return false;
}

bool displaced_find(const struct plan *plan, unsigned core, struct arrival arrival, int64_t end_ns,
                    struct displaced *found)
{
    if (displaced_find_on(plan, core, arrival, found))
        return true;
    const struct core_plan *home = &plan->cores[core];
    unsigned count = plan->candidates->len, first = home->count ? home->first : core;
    for (unsigned step = home->count; step < count && monotonic_ns() < end_ns; step++)
        if (was_displaced(planned_at(plan->candidates, (first + step) % count), arrival, found))
            return true;
    return false;
}
