#include "sampler/tracer/stop/stop.h"

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/stop/sanitizer.h"
#include "sampler/tracer/tasks/children.h"

/* A thread that takes longer to stop has probably done something else meanwhile. */
#define PROMPT_STOP_NS (100 * NS_PER_US)
/* The scheduler does not always let a stopper preempt. If the stopper gets the core this late, and
 * only because the thread has blocked, the thread's state says nothing about the tick. */
#define LATE_NS (300 * NS_PER_US)
#define BUSY_MEMORY_NS NS_PER_MS

enum {
    /* No stop begins while this much waits for the main thread. */
    MAX_RESULT_BYTES = 64 << 20
};

struct stop {
    struct stop_result result;
    int64_t began_ns; /* when the thread was displaced, or else interrupted */
    int64_t interrupted_ns;
    struct call_history history;
    struct ongoing_repair *repair; /* or NULL */
};

bool stops_init(struct stops *stops, struct stop_queue *queue)
{
    *stops =
        (struct stops){queue, .pending = g_array_sized_new(false, false, sizeof(struct stop), 1)};
    return capture_buffer_init(&stops->buffer);
}

void stops_deinit(struct stops *stops)
{
    capture_buffer_deinit(&stops->buffer);
    g_array_unref(stops->pending);
}

static struct stack_source source_of(const struct stops *stops, const struct planned_thread *thread)
{
    return (struct stack_source){&thread->handle->task, &thread->process->program, &thread->stack,
                                 stops->queue->result_bytes};
}

void stops_prefetch(struct stops *stops, const struct planned_thread *thread)
{
    capture_prefetch(&stops->buffer, source_of(stops, thread));
}

/* Locks are read while the thread is still, so that their holder matches the stack. */
static void read_locks(struct stop_result *result)
{
    const struct lock_list *locks = &result->thread->process->locks;
    for (unsigned index = 0; index < locks->count; index++)
        process_read_memory(result->tid, locks->addresses[index] - LOCK_BYTES_BEFORE,
                            result->lock_words[index], sizeof *result->lock_words);
}

static bool claim(struct stops *stops, const struct stop_result *result)
{
    struct thread_handle *handle = result->thread->handle;
    unsigned claims = handle->claims;
    if (result->tick.time_ns < result->thread->spared_until_ns || claims_are_open(claims) ||
        stops->queue->result_bytes > MAX_RESULT_BYTES ||
        !atomic_compare_exchange_strong(&handle->claims, &claims, claims + 1))
        return false;
    result->plan->users++;
    stops->queue->open_stops++;
    return true;
}

static void end_stop(struct stops *stops, struct stop *stop)
{
    stop->result.thread->handle->claims++;
    stop->result.plan->users--;
    stops->queue->open_stops--;
    g_free(stop->result.kernel_stack);
    g_free(stop->result.copy.capture);
    repair_destroy(stop->repair);
}

/* Checks take time, so they are skipped for a thread that neither sleeps nor makes calls. */
static bool stays_out_of_calls(const struct stop_result *result)
{
    return result->thread->only_computes && (int64_t)result->sleeps == result->thread->sleeps;
}

static bool checks_kernel_stack(const struct stop_result *result)
{
    const struct planned_thread *thread = result->thread;
    return thread->process->checks_kernel_stack &&
           (thread->reason == STOP_CORE_WAIT ||
            (thread->reason == STOP_DISPLACED && !stays_out_of_calls(result)));
}

/* False if the check was needed but showed nothing, because the thread is on a core. */
static bool read_kernel_stack(const struct stops *stops, struct stop *stop)
{
    struct stop_result *result = &stop->result;
    struct task *task = &result->thread->handle->task;
    char text[KERNEL_STACK_BYTES];
    struct task_clock clock;
    bool is_kept =
        stops->queue->config->options.kernel_frames && result->thread->reason != STOP_ON_CORE;
    if (result->thread->reason == STOP_ASLEEP)
        task_read_text(task, TASK_WCHAN, result->wchan, sizeof result->wchan);
    if (!is_kept && !checks_kernel_stack(result))
        return true;
    errno = 0;
    bool is_empty = !task_read_text(task, TASK_STACK, text, sizeof text) && errno == 0;
    if (checks_kernel_stack(result)) {
        result->avoided_call = avoided_call_on_stack(text, stops->queue->system.release);
        stop->history.on_kernel_stack = call_on_stack(text);
    }
    /* The kernel reads the stack even while the thread runs, and may then mix parts of different
     * stacks. */
    if (is_kept && task_read_clock(task, &clock) && clock.arrivals == result->clock.arrivals)
        result->kernel_stack = g_strdup(text);
    return !(is_empty && checks_kernel_stack(result));
}

/* The check of the kernel stack holds only until the thread gets a core again. */
static bool has_run_since_check(const struct stop_result *result)
{
    struct task_clock clock;
    return checks_kernel_stack(result) && task_read_clock(&result->thread->handle->task, &clock) &&
           clock.arrivals != result->clock.arrivals;
}

/* For a thread that was in the kernel at the tick, and has blocked there. It needs no stop. */
static bool copy_in_place(struct stops *stops, struct stop_result *result,
                          const struct task_call *seen)
{
    const struct planned_thread *thread = result->thread;
    const struct architecture *architecture = thread->process->program.architecture;
    struct task_clock clock = result->clock;
    read_locks(result);
    if (!architecture || !seen->sp ||
        !capture_sleeper(&stops->buffer, source_of(stops, thread), seen, &clock))
        return false;
    result->call = call_identify(architecture, result->tid, seen->number, seen->arguments);
    result->has_fault_flag = seen->number < 0;
    result->missed_ns += atomic_exchange(&thread->handle->missed_ns, 0);
    return true;
}

static void sample_in_place(struct stops *stops, struct stop *stop, const struct task_call *seen)
{
    struct stop_result *result = &stop->result;
    bool is_copied =
        stop->began_ns - result->tick.time_ns < LATE_NS && copy_in_place(stops, result, seen);
    result->type = is_copied ? RESULT_SAMPLE : RESULT_MISSED;
    stop_queue_push(stops->queue, result, is_copied ? &stops->buffer : NULL);
}

/* The plan is a tick old, and a program that has just begun must not be stopped. */
static bool has_run_exec(const struct planned_thread *thread)
{
    const struct planned_process *process = thread->process;
    struct task_stat stat;
    return process->is_spared_after_exec && thread->handle->task.tid == process->program.pid &&
           task_read_stat(&thread->handle->task, &stat) && stat.image.initial_sp &&
           memcmp(&stat.image, &process->image, sizeof stat.image) != 0;
}

/* Every read of memory waits for the lock on the target's mappings, which a large fork or munmap
 * holds for long. This read does the waiting before the stop, while the thread is still free. */
static bool memory_is_busy(pid_t tid)
{
    int64_t start_ns = monotonic_ns();
    process_read_memory(tid, 0, &(char){0}, 1);
    return monotonic_ns() - start_ns > BUSY_MEMORY_NS;
}

/* Tells the main thread why there is no stop. Always false. */
static bool decline(struct stops *stops, struct stop_result *result, enum result_type reason)
{
    result->type = reason;
    stop_queue_push(stops->queue, result, NULL);
    return false;
}

/* For a thread that has been seized, and not yet interrupted. */
static void note_history(struct stop *stop)
{
    const struct planned_thread *thread = stop->result.thread;
    const struct architecture *architecture = thread->process->program.architecture;
    bool is_needed = architecture && architecture->call_place && thread->reason != STOP_ASLEEP &&
                     !stays_out_of_calls(&stop->result);
    struct call_history *history = &stop->history;
    history->task = &thread->handle->task;
    history->last_sleep = &thread->last_sleep.site;
    history->transferred_bytes = is_needed ? task_read_transferred(history->task) : -1;
}

/* Returns whether the thread is now traced. */
static bool interrupt(struct stops *stops, struct stop *stop)
{
    struct stop_result *result = &stop->result;
    const struct planned_thread *thread = result->thread;
    struct task *task = &thread->handle->task;
    if (memory_is_busy(result->tid) || !read_kernel_stack(stops, stop) || stops->queue->is_closed ||
        has_run_exec(thread))
        return false;
    if (thread->process->has_sanitizer &&
        sanitizer_is_checking(task->directory, thread->process->program.pid))
        return decline(stops, result, RESULT_LEAK_CHECK);
    /* A sleeper must not be woken, unless it was chosen in this very call. */
    struct task_call seen = {.running = true};
    bool is_runnable =
        thread->reason == STOP_DISPLACED && (int64_t)result->sleeps == thread->sleeps;
    seen.running |= is_runnable || !task_read_call(task, &seen);
    if (!seen.running && thread->reason == STOP_DISPLACED)
        sample_in_place(stops, stop, &seen);
    if (thread->reason == STOP_ASLEEP ? !task_calls_match(&seen, &thread->last_sleep.site)
                                      : !seen.running)
        return false;
    if (*result->avoided_call.name)
        return decline(stops, result, RESULT_IN_AVOIDED_CALL);
    if (thread->has_young_children && thread->reason != STOP_ASLEEP &&
        children_are_running(thread->process->program.pid, result->tid))
        return decline(stops, result, RESULT_CHILD_RUNS);
    if (has_run_since_check(result))
        return false;
    enum seize_result seized = trace_seize(result->tid, stops->has_tracees);
    if (seized == SEIZE_REFUSED)
        return decline(stops, result, RESULT_REFUSED);
    if (seized != SEIZE_DONE)
        return false;
    note_history(stop);
    stop->interrupted_ns = monotonic_ns();
    stop->began_ns = stop->began_ns ?: stop->interrupted_ns;
    trace_interrupt(result->tid);
    return true;
}

static void begin(struct stops *stops, struct stop *stop)
{
    struct stop_result *result = &stop->result;
    result->tid = result->thread->handle->task.tid;
    if (!claim(stops, result)) {
        if (result->thread->reason == STOP_DISPLACED)
            result->thread->handle->missed_ns += result->tick.period_ns + result->missed_ns;
    } else if (interrupt(stops, stop)) {
        g_array_append_vals(stops->pending, stop, 1);
        stops->traced++;
    } else {
        end_stop(stops, stop);
    }
}

void stops_begin_displaced(struct stops *stops, struct plan *plan, struct tick tick, unsigned core,
                           struct arrival arrival, const struct displaced *displaced)
{
    /* A kernel that does not preempt itself can keep the core through several ticks. */
    int64_t kept_ns = MIN(arrival.woke_ns - tick.time_ns,
                          (int64_t)(displaced->clock.cpu_ns - displaced->thread->clock.cpu_ns));
    struct stop_result result = {
        .plan = plan,
        .thread = displaced->thread,
        .tick = tick,
        .core = (int)core,
        .clock = displaced->clock,
        .sleeps = displaced->switches.sleeps,
        .missed_ns = kept_ns > tick.period_ns ? kept_ns - tick.period_ns / 2 : 0,
    };
    begin(stops, &(struct stop){result, .began_ns = arrival.woke_ns});
}

void stops_begin_ordered(struct stops *stops, struct plan *plan,
                         const struct planned_thread *thread)
{
    struct stop stop = {.result = {.plan = plan, .thread = thread, .tick = plan->tick, .core = -1}};
    struct task_switches switches;
    if (!task_read_clock(&thread->handle->task, &stop.result.clock))
        return;
    bool is_wanted_on_core = thread->reason == STOP_ON_CORE;
    if ((is_wanted_on_core && !thread->was_on_core &&
         stop.result.clock.arrivals == thread->clock.arrivals) ||
        !task_read_switches(&thread->handle->task, &switches))
        return;
    /* One that was on a core and has not slept since may have lost it to the tracer. */
    if (is_wanted_on_core && !task_is_on_core(&stop.result.clock, &switches) &&
        !(thread->was_on_core && (int64_t)switches.sleeps == thread->sleeps))
        return;
    stop.result.sleeps = switches.sleeps;
    begin(stops, &stop);
}

/* What the thread lost between the interrupt and the stop. Time that it worked or slept in the
 * kernel is not lost, nor is time that it would have waited for a core anyway. */
static int64_t lost_before_stop_ns(const struct stop *stop, int64_t seen_ns)
{
    const struct stop_result *result = &stop->result;
    struct task *task = &result->thread->handle->task;
    int64_t lost_ns = seen_ns - stop->interrupted_ns;
    struct task_clock clock;
    struct task_switches switches;
    if (lost_ns > PROMPT_STOP_NS && task_read_clock(task, &clock))
        lost_ns = seen_ns - stop->began_ns - (int64_t)(clock.cpu_ns - result->clock.cpu_ns) -
                  (int64_t)(clock.core_wait_ns - result->clock.core_wait_ns);
    bool has_slept = lost_ns > PROMPT_STOP_NS && task_read_switches(task, &switches) &&
                     switches.sleeps > result->sleeps + 1;
    return has_slept ? 0 : MAX(lost_ns, 0);
}

static void copy(struct stops *stops, struct stop_result *result, const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    struct registers registers = register_set_for_unwinding(set);
    struct stack_hints hints = result->thread->stack;
    hints.thread_pointer = result->thread_pointer = trace_read_thread_pointer(result->tid, set);
    struct stack_source source = source_of(stops, result->thread);
    source.stack = &hints;
    capture_stopped(&stops->buffer, source, architecture, &registers, stops->queue->config);
    stops->buffer.capture->raw.snapshot.vector_granules =
        trace_read_vector_granules(result->tid, set);
    read_locks(result);
    result->has_fault_flag = register_set_has_fault_flag(set);
}

/* For how long it has been asleep in this very call, as far as its last sample shows. */
static int64_t time_asleep_in(const struct last_sleep *sleep, const struct system_call *call)
{
    bool same = sleep->since_ns && call->number == sleep->call.number &&
                memcmp(call->arguments, sleep->call.arguments, sizeof call->arguments) == 0;
    return same ? monotonic_ns() - sleep->since_ns : 0;
}

/* Returns whether the thread has been released. */
static bool settle_repair(struct stops *stops, struct stop *stop, enum completion_progress progress)
{
    struct stop_result *result = &stop->result;
    if (progress == COMPLETION_RUNNING)
        return false;
    if (result->repair != REPAIR_COMPLETING)
        return true;
    result->type = RESULT_TRANSFER_ENDED;
    result->progress = progress;
    result->missed_ns = atomic_exchange(&result->thread->handle->missed_ns, 0);
    stop_queue_push(stops->queue, result, &result->copy);
    return true;
}

/* Returns whether the thread has been released. */
static bool sample_and_release(struct stops *stops, struct stop *stop,
                               const struct trace_event *event)
{
    int64_t seen_ns = monotonic_ns();
    struct stop_result *result = &stop->result;
    const struct planned_thread *thread = result->thread;
    struct register_set set;
    if (event->type == EVENT_EXITED || event->type == EVENT_EXITING ||
        !trace_read_registers(event->tid, &set)) {
        trace_release(event);
        return true;
    }
    struct caught_call caught = caught_call_find(event, &set);
    result->call = caught.call;
    copy(stops, result, &caught.set);
    struct transfer transfer = {set.architecture, thread->process->program.pid, event->tid,
                                result->call,
                                .slept_ns = time_asleep_in(&thread->last_sleep, &result->call)};
    result->repair = repair_choose(&transfer, event, &caught, &stop->history,
                                   !stops->queue->config->options.no_repair);
    result->must_back_off =
        result->repair == REPAIR_COMPLETING && transfer.wanted > 0 &&
        descriptor_is_stream(&transfer.descriptor) &&
        !(thread->process->checks_kernel_stack && thread->reason != STOP_ON_CORE);
    result->job_stopped = event->type == EVENT_JOB_STOP;
    result->missed_ns += atomic_exchange(&thread->handle->missed_ns, 0);
    result->pause_ns = stop->interrupted_ns - stop->began_ns + lost_before_stop_ns(stop, seen_ns);
    /* A release often hands the core to the thread, so the clock is read before it. */
    result->pause_ns += monotonic_ns() - seen_ns;
    enum completion_progress progress;
    stop->repair = repair_begin(result->repair, &transfer, event, &caught, &progress);
    if (result->repair == REPAIR_COMPLETING)
        result->copy = capture_keep(&stops->buffer);
    stop_queue_push(stops->queue, result, &stops->buffer);
    return settle_repair(stops, stop, progress);
}

static struct stop *pending_at(const struct stops *stops, unsigned index)
{
    return &g_array_index(stops->pending, struct stop, index);
}

static void forget(struct stops *stops, unsigned index)
{
    end_stop(stops, pending_at(stops, index));
    g_array_remove_index_fast(stops->pending, index);
    stops->traced--;
}

/* A stopper may reap the launched command. The main thread needs its exit status and its CPU time,
 * which cannot be read afterwards. */
static void report_exit(struct stops *stops, const struct trace_event *event)
{
    struct stop_result result = {.type = RESULT_REAPED, event->tid, event->wait_status};
    clockid_t clock;
    if (clock_getcpuclockid(event->tid, &clock) == 0) {
        result.clock.cpu_ns = MAX(clock_read_ns(clock), 0);
        int status = trace_reap(event->tid);
        result.wait_status = status >= 0 ? status : event->wait_status;
    }
    stop_queue_push(stops->queue, &result, NULL);
}

void stops_handle_event(struct stops *stops, const struct trace_event *event)
{
    if (event->type == EVENT_EXITED)
        report_exit(stops, event);
    for (unsigned index = stops->pending->len; index-- > 0;) {
        struct stop *stop = pending_at(stops, index);
        if (stop->result.tid != event->tid)
            continue;
        if (stop->repair ? settle_repair(stops, stop, repair_advance(stop->repair, event))
                         : sample_and_release(stops, stop, event))
            forget(stops, index);
        return;
    }
    /* A thread that execs takes the main thread's id. It now runs another program, so it gives no
     * sample. */
    trace_release(event);
}

void stops_prune(struct stops *stops)
{
    for (unsigned index = stops->pending->len; index-- > 0;) {
        struct stop *stop = pending_at(stops, index);
        /* A main thread that was seized late in its exit reports nothing while others live on. */
        struct task_stat stat;
        if (trace_is_tracee(stop->result.tid) &&
            !(task_read_stat(&stop->result.thread->handle->task, &stat) && task_has_exited(&stat)))
            continue;
        if (stop->repair)
            settle_repair(stops, stop, COMPLETION_DONE);
        forget(stops, index);
    }
}

void stops_abandon_transfers(struct stops *stops)
{
    for (unsigned index = 0; index < stops->pending->len; index++) {
        struct stop *stop = pending_at(stops, index);
        if (stop->repair)
            repair_abandon(stop->repair);
    }
}
