#include "sampler/tracer/scan/poller.h"

#include <sched.h>

#include "lib/base/privileges.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/isolation.h"

bool poller_init(struct poller *poller, struct task_table *table,
                 const struct sampler_options *options)
{
    bool privileged = privileges_held() & CAPABILITY_BIT(CAP_SYS_PTRACE);
    *poller = (struct poller){
        table, options, .rules = {options->interval_ns, privileged, options->spare_main_thread},
        .checks_kernel_stack = !options->single_moment && probe_kernel_stack() == 0};
    return capture_buffer_init(&poller->buffer);
}

struct sparing thread_sparing(const struct poller *poller, const struct thread *thread)
{
    const struct process *process = thread->process;
    int64_t backoff_end_ns = thread_backoff_end_ns(thread);
    struct thread_history history = {
        .is_main = thread->task.tid == process->pid,
        .has_siblings = process->threads->len > 1 || !process->listed,
        .is_tracer = !process->is_target && g_str_equal(thread->name, TRACER_NAME),
        .is_unsupported = process->unsupported_name != NULL,
        .is_fork = process->is_fork,
        .exec_seen = process->exec_seen,
        .program_cpu_ns = (int64_t)(thread->poll.clock.cpu_ns - process->exec_cpu_ns),
        .process_age_ns = poller->tick.time_ns - process->found_ns,
        .stopped_ns = thread->stops.released_ns,
        .transfer_ns = thread->stops.transfer_ns,
        .backoff_end_ns = backoff_end_ns > poller->tick.time_ns ? backoff_end_ns : 0,
        .restarts = thread->stops.restarts,
    };
    return policy_spare(poller->rules, history);
}

unsigned thread_claims(const struct thread *thread)
{
    return thread->choice.handle ? thread->choice.handle->claims : 0;
}

bool thread_is_claimed(const struct thread *thread)
{
    return claims_are_open(thread_claims(thread));
}

/* Whether the tracer's main thread took the thread's core, by the test in displaced.h. If the
 * kernel cannot tell, the answer is yes. */
static bool was_displaced_by_main_thread(const struct thread *thread)
{
    g_autofree char *text = procfs_read(getpid(), "sched", NULL);
    struct task_switches own;
    return !text ||
           (parse_sched(text, &own) && own.charged_at_ns == thread->poll.switches.charged_at_ns);
}

bool thread_is_on_core(const struct poller *poller, struct thread *thread)
{
    struct thread_poll *poll = &thread->poll;
    if (poll->switches_tick == poller->table->ticks)
        return poll->on_core;
    poll->switches_tick = poller->table->ticks;
    struct task_clock clock;
    if (!task_read_switches(&thread->task, &poll->switches) ||
        !task_read_clock(&thread->task, &clock))
        return poll->on_core = false;
    bool was_displaced = poll->core == sched_getcpu() && poll->moved_tick == poller->table->ticks &&
                         was_displaced_by_main_thread(thread);
    return poll->on_core = was_displaced || task_is_on_core(&clock, &poll->switches);
}
