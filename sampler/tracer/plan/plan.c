#include "sampler/tracer/plan/plan.h"

struct thread_handle *thread_handle_create(const struct task_directory *directory, pid_t tid)
{
    struct thread_handle *handle = g_rc_box_new0(struct thread_handle);
    task_init(&handle->task, g_rc_box_acquire((void *)directory), tid);
    task_share(&handle->task, TASK_SCHEDSTAT, TASK_STAT);
    return handle;
}

static void clear_handle(void *element)
{
    struct thread_handle *handle = element;
    task_deinit(&handle->task);
    g_rc_box_release_full((void *)handle->task.directory, (GDestroyNotify)task_directory_close);
}

void thread_handle_release(struct thread_handle *handle)
{
    g_rc_box_release_full(handle, clear_handle);
}

static void clear_thread(void *thread)
{
    thread_handle_release(((struct planned_thread *)thread)->handle);
}

static GArray *create_threads(void)
{
    GArray *threads = g_array_new(false, false, sizeof(struct planned_thread));
    g_array_set_clear_func(threads, clear_thread);
    return threads;
}

static void destroy_process(void *process)
{
    g_array_unref(((struct planned_process *)process)->program.modules);
    g_free(process);
}

struct plan *plan_create(const struct schedule *schedule, struct tick tick, unsigned core_count)
{
    struct plan *plan = g_malloc0(sizeof *plan + core_count * sizeof *plan->cores);
    plan->schedule = *schedule;
    plan->tick = tick;
    plan->core_count = core_count;
    plan->candidates = create_threads();
    plan->orders = create_threads();
    plan->processes = g_ptr_array_new_with_free_func(destroy_process);
    return plan;
}

void plan_destroy(struct plan *plan)
{
    g_array_unref(plan->candidates);
    g_array_unref(plan->orders);
    g_ptr_array_unref(plan->processes);
    g_free(plan);
}

const struct planned_process *plan_add_process(struct plan *plan,
                                               const struct planned_process *process)
{
    g_array_ref(process->program.modules);
    struct planned_process *copy = g_memdup2(process, sizeof *process);
    g_ptr_array_add(plan->processes, copy);
    return copy;
}

void plan_add_thread(struct plan *plan, const struct planned_thread *thread)
{
    (void)g_rc_box_acquire(thread->handle);
    g_array_append_vals(thread->reason == STOP_DISPLACED ? plan->candidates : plan->orders, thread,
                        1);
}

static int compare_candidates(const void *left_pointer, const void *right_pointer)
{
    const struct planned_thread *left = left_pointer, *right = right_pointer;
    return left->core - right->core
               ?: (left->last_sleep.since_ns != 0) - (right->last_sleep.since_ns != 0)
               ?: (left->virtual_runtime_ns > right->virtual_runtime_ns) - (left->virtual_runtime_ns < right->virtual_runtime_ns);
}

void plan_finish(struct plan *plan)
{
    g_array_sort(plan->candidates, compare_candidates);
    for (unsigned index = plan->candidates->len; index-- > 0;) {
        unsigned core = planned_at(plan->candidates, index)->core;
        if (core >= plan->core_count)
            continue;
        plan->cores[core].first = index;
        plan->cores[core].count++;
    }
}
