#include "sampler/tracer/thread_poll.h"

#include <limits.h>
#include <sched.h>

#include "lib/base/clock.h"
#include "lib/base/privileges.h"
#include "sampler/access/probes.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/isolation.h"
#include "sampler/tracer/locks.h"
#include "sampler/tracer/repair/transfer.h"
#include "sampler/tracer/samples.h"

enum {
    MAX_LOOKS = 3,
    COMPUTING_CLOCK_TICKS = 5,
};

bool poller_init(struct poller *poller, struct task_table *table,
                 const struct sampler_options *options)
{
    bool privileged = privileges_held() & CAPABILITY_BIT(CAP_SYS_PTRACE);
    *poller = (struct poller){
        table, options, .rules = {options->interval_ns, privileged, options->spare_main_thread},
        .looks_first = !options->single_moment && probe_kernel_stack() == 0};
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

static unsigned claims_of(const struct thread *thread)
{
    return thread->choice.handle ? thread->choice.handle->claims : 0;
}

bool thread_is_claimed(const struct thread *thread)
{
    return claims_are_open(claims_of(thread));
}

static bool is_at(const struct task_call *one, const struct task_call *other)
{
    return one->pc == other->pc && one->sp == other->sp;
}

void thread_poll_want_registers(struct thread *thread)
{
    struct thread_poll *poll = &thread->poll;
    /* If it was asked for before, no stop is safe there. */
    if (!is_at(&poll->opaque_site, &poll->last_sleep.site))
        sample_retake(thread);
    poll->opaque_site = poll->last_sleep.site;
}

/* Whether it has only gone back into the sleep in which it was stopped. Its place cannot tell: with
 * alloca, other callers lead to the same instruction and the same stack pointer. */
static bool resumed_sampled_sleep(struct thread *thread, const struct task_call *seen)
{
    struct task_switches switches;
    return thread->sample.stands && thread->accounts.sleeps != UNKNOWN_SLEEPS &&
           thread->sample.state == thread->poll.state &&
           task_calls_match(seen, &thread->poll.last_sleep.site) &&
           task_read_switches(&thread->task, &switches) &&
           (int64_t)switches.sleeps == thread->accounts.sleeps + 1;
}

static struct system_call note_sleep(struct thread *thread, const struct task_call *seen)
{
    struct last_sleep *last = &thread->poll.last_sleep;
    struct system_call call = thread->stops.is_completing
                                  ? thread->stops.completed_call
                                  : call_identify(thread->process->architecture, thread->task.tid,
                                                  seen->number, seen->arguments);
    /* A call that was stopped goes on under another name, but with the same arguments. */
    if (!call_is(&call, "restart_syscall") || !task_calls_match(seen, &last->site))
        last->call = call;
    last->site = *seen;
    lost_ticks_note_block(&thread->sample.lost_ticks, last->call.number);
    locks_note_wait(thread, &last->call);
    return call;
}

/* Above 0 if less than a third of its time is in the kernel. */
static int64_t user_surplus(const struct thread *thread)
{
    const struct task_usage *usage = &thread->accounts.usage;
    return (int64_t)usage->user_ticks - 2 * (int64_t)usage->kernel_ticks;
}

/* A thread that lives in such writes would have one cut short within its first few stops. Small
 * writes to a pipe are never split. */
static bool begins_backoff(const struct poller *poller, struct thread *thread)
{
    const struct system_call *call = &thread->poll.last_sleep.call;
    if (poller->looks_first || poller->options->single_moment || thread_backoff_end_ns(thread) ||
        user_surplus(thread) > 0 || !transfer_is_outgoing(call))
        return false;
    struct descriptor descriptor = descriptor_inspect(0, thread->task.tid, (int)call->arguments[0]);
    if (!descriptor_is_stream(&descriptor) ||
        (descriptor.type == DESCRIPTOR_PIPE && call_is(call, "write") &&
         call->arguments[2] <= PIPE_BUF))
        return false;
    thread->poll.backoff_end_ns =
        poller->tick.time_ns + policy_backoff_ns(poller->rules.interval_ns, 0, 0);
    thread->poll.backoff_balance = user_surplus(thread);
    return true;
}

/* No sample before that back-off speaks for its time, and those after it may be of other work. It
 * ends early if the thread turns to computing. */
static void continue_backoff(struct poller *poller, struct thread *thread)
{
    struct thread_poll *poll = &thread->poll;
    if (poller->tick.time_ns >= poll->backoff_end_ns)
        return;
    sample_send_unsampled(poller->table, thread, poller->tick);
    if (user_surplus(thread) - poll->backoff_balance > COMPUTING_CLOCK_TICKS)
        poll->backoff_end_ns = poller->tick.time_ns;
}

static bool should_stop(const struct poller *poller, const struct thread *thread,
                        const struct system_call *call)
{
    const struct thread_poll *poll = &thread->poll;
    bool needs_registers = is_at(&poll->opaque_site, &poll->last_sleep.site);
    if (!needs_registers && poller->options->stop_policy != STOP_ALL)
        return false;
    /* While it sleeps, it is not about to exec. */
    struct sparing sparing = thread_sparing(poller, thread);
    bool is_spared = poller->tick.time_ns < sparing.until_ns &&
                     !(needs_registers && sparing.reason == SPARE_EXEC);
    if (is_spared || thread_is_claimed(thread) || thread->stops.refusals >= REFUSALS_FORGIVEN)
        return false;
    /* Job control has already ended whatever call it was in, and a detach leaves it stopped. */
    if (poll->state == THREAD_STOPPED)
        return needs_registers && procfs_status_number(thread->task.tid, "TracerPid") == 0;
    return poll->state == THREAD_SLEEPING && call_is_safe_to_stop(call, thread->task.tid);
}

/* False if it woke meanwhile. */
static bool sample_sleeper(struct poller *poller, struct thread *thread,
                           const struct task_call *seen)
{
    struct thread_poll *poll = &thread->poll;
    struct program_hints program = task_table_program(thread);
    struct stack_source source = {&thread->task, &program, &thread->stack,
                                  poller->table->outbox->committed};
    if (!capture_sleeper(&poller->buffer, source, seen, &poll->clock))
        return false;
    const struct capture *capture = poller->buffer.capture;
    module_check_note(&thread->process->modules, capture_sightings(capture),
                      capture->testimony.count);
    char wchan[WCHAN_BYTES], kernel_stack[KERNEL_STACK_BYTES];
    task_read_text(&thread->task, TASK_WCHAN, wchan, sizeof wchan);
    bool has_frames = poller->options->kernel_frames &&
                      task_read_text(&thread->task, TASK_STACK, kernel_stack, sizeof kernel_stack);
    /* These come apart from the stack, which a short sleep would otherwise seldom give. */
    bool same_sleep = sleeper_stayed_still(&thread->task, seen,
                                           &(struct task_clock){.arrivals = poll->clock.arrivals});
    sample_send(poller->table, thread,
                &(struct sample){
                    .weight = {poll->state, .period_ns = poller->tick.period_ns},
                    .reading = {poller->tick.time_ns, poll->clock, .sleeps = UNKNOWN_SLEEPS},
                    .copy = poller->buffer,
                    .call = &poll->last_sleep.call,
                    .wchan = same_sleep ? wchan : NULL,
                    .kernel_stack = same_sleep && has_frames ? kernel_stack : NULL,
                    .backs_off = begins_backoff(poller, thread),
                    .in_page_fault = seen->number < 0 && poll->state != THREAD_STOPPED,
                });
    poll->last_sleep.since_ns = poll->state == THREAD_SLEEPING ? monotonic_ns() : 0;
    if (!poll->has_moved)
        task_rest(&thread->task);
    return true;
}

/* The same. */
static bool read_sleeper(struct poller *poller, struct thread *thread)
{
    struct thread_poll *poll = &thread->poll;
    struct task_call seen;
    /* An exiting thread has given up its stack, and shows no stack pointer. */
    if (!thread->process->architecture || !task_read_call(&thread->task, &seen) ||
        (!seen.running && !seen.sp)) {
        struct sample_weight weight = {poll->state, .period_ns = poller->tick.period_ns};
        sample_send_bare(poller->table, thread, poller->tick, weight, false);
        return true;
    }
    if (seen.running)
        return false;
    bool is_sampled =
        poller->options->stop_policy != STOP_ALL && resumed_sampled_sleep(thread, &seen);
    struct system_call call = note_sleep(thread, &seen);
    if (is_sampled)
        return true;
    sample_retake(thread);
    poll->wants_stop = should_stop(poller, thread, &call);
    return poll->wants_stop || sample_sleeper(poller, thread, &seen);
}

static enum thread_state state_named(char letter)
{
    switch (letter) {
    case 'R':
        return THREAD_RUNNING;
    case 'D':
        return THREAD_DISK;
    case 'T':
    case 't':
        return THREAD_STOPPED;
    default:
        return THREAD_SLEEPING;
    }
}

/* The same. */
static bool look(struct poller *poller, struct thread *thread, unsigned claims)
{
    struct thread_poll *poll = &thread->poll;
    struct task_stat stat;
    locks_forget_wait(thread);
    bool present = task_read_stat(&thread->task, &stat);
    if (present)
        thread_accounts_note_usage(thread, &stat);
    if (!present || stat.exiting || stat.kernel_worker) {
        task_table_end_thread(poller->table, thread);
        return true;
    }
    /* What a stopper does to a thread is not the thread's own state. One that a stopper has had
     * since the last tick is blocked in earnest, as in vfork. */
    bool is_held = claims_of(thread) != claims ||
                   (claims_are_open(claims) && (claims != poll->claims || stat.state == 't'));
    poll->is_unsure = is_held;
    poll->state = is_held ? THREAD_RUNNING : state_named(stat.state);
    poll->core = stat.core;
    poll->real_time = stat.real_time;
    poll->has_moved |= poll->state == THREAD_RUNNING;
    task_table_update(poller->table, thread, &stat);
    if (poll->state != THREAD_RUNNING)
        return read_sleeper(poller, thread);
    sample_retake(thread);
    return true;
}

bool thread_poll(struct poller *poller, struct thread *thread)
{
    struct thread_poll *poll = &thread->poll;
    struct task_clock before = poll->clock;
    unsigned claims = claims_of(thread);
    poll->wants_stop = false;
    if (thread->ended)
        return false;
    /* This also spares a sleeper that has been woken but has not yet run: it is still inside its
     * call, and a stop could make that start its timeout again. */
    bool is_settled = poll->moved_tick && !poll->is_unsure &&
                      (thread->sample.stands || poll->state == THREAD_RUNNING);
    if (task_read_clock(&thread->task, &poll->clock) && is_settled &&
        thread->task.directory->has_schedstat && memcmp(&before, &poll->clock, sizeof before) == 0)
        return false;
    poll->has_moved |= poll->moved_tick != 0;
    poll->moved_tick = poller->table->ticks;
    continue_backoff(poller, thread);
    for (unsigned looks = 1; !look(poller, thread, claims); looks++) {
        task_read_clock(&thread->task, &poll->clock);
        if (looks < MAX_LOOKS)
            continue;
        locks_forget_wait(thread);
        sample_retake(thread);
        poll->state = THREAD_RUNNING;
        poll->is_unsure = true;
        break;
    }
    poll->claims = claims;
    if (thread->sample.state != THREAD_SLEEPING)
        poll->last_sleep.since_ns = 0;
    return true;
}

/* As in displaced.h. Where the kernel does not tell, any thread that has run on this core may have.
 */
static bool left_for_main_thread(const struct thread *thread)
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
                         left_for_main_thread(thread);
    return poll->on_core = was_displaced || task_is_on_core(&clock, &poll->switches);
}

void thread_poll_open_gap(struct poller *poller, struct thread *thread)
{
    struct sample_weight weight = {.state = thread->poll.state};
    task_read_clock(&thread->task, &thread->poll.clock);
    sample_send_bare(poller->table, thread, poller->tick, weight, true);
}

void thread_poll_close_gap(struct poller *poller, struct thread *thread)
{
    task_read_clock(&thread->task, &thread->poll.clock);
    sample_send_unsampled(poller->table, thread, poller->tick);
    thread->poll.is_unsure = true;
}
