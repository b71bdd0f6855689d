#include "sampler/tracer/scan/thread_poll.h"

#include "sampler/tracer/account/locks.h"
#include "sampler/tracer/account/samples.h"
#include "sampler/tracer/scan/sleeper.h"
#include "sampler/tracer/tasks/exits.h"

enum {
    MAX_ATTEMPTS = 3
};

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

/* False if it woke meanwhile. */
static bool read_state(struct poller *poller, struct thread *thread, unsigned claims)
{
    struct thread_poll *poll = &thread->poll;
    struct task_stat stat;
    locks_forget_wait(thread);
    bool present = task_read_stat(&thread->task, &stat);
    if (present)
        thread_accounts_note_usage(thread, &stat);
    if (!present || stat.exiting || stat.kernel_worker) {
        exits_end_thread(poller->table, thread);
        return true;
    }
    /* A stopper's stop is not the thread's own state. But a thread that has not stopped since the
     * last tick is really blocked, as in vfork. */
    bool is_held = thread_claims(thread) != claims ||
                   (claims_are_open(claims) && (claims != poll->claims || stat.state == 't'));
    poll->is_unsure = is_held;
    poll->state = is_held ? THREAD_RUNNING : state_named(stat.state);
    poll->core = stat.core;
    poll->real_time = stat.real_time;
    poll->has_moved |= poll->state == THREAD_RUNNING;
    task_table_update(poller->table, thread, &stat);
    if (poll->state != THREAD_RUNNING)
        return sleeper_poll(poller, thread);
    sample_retake(thread);
    return true;
}

bool thread_poll(struct poller *poller, struct thread *thread)
{
    struct thread_poll *poll = &thread->poll;
    struct task_clock before = poll->clock;
    unsigned claims = thread_claims(thread);
    poll->wants_stop = false;
    if (thread->ended)
        return false;
    /* An unchanged clock also covers a thread that has been woken but has not yet run. It is still
     * inside its call, where a stop could restart its timeout. */
    bool is_settled = poll->moved_tick && !poll->is_unsure &&
                      (thread->sample.is_current || poll->state == THREAD_RUNNING);
    if (task_read_clock(&thread->task, &poll->clock) && is_settled &&
        thread->task.directory->has_schedstat && memcmp(&before, &poll->clock, sizeof before) == 0)
        return false;
    poll->has_moved |= poll->moved_tick != 0;
    poll->moved_tick = poller->table->ticks;
    sleeper_continue_backoff(poller, thread);
    for (unsigned attempts = 1; !read_state(poller, thread, claims); attempts++) {
        task_read_clock(&thread->task, &poll->clock);
        if (attempts < MAX_ATTEMPTS)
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

void thread_poll_open_gap(struct poller *poller, struct thread *thread)
{
    struct sample_weight weight = {.state = thread->poll.state};
    task_read_clock(&thread->task, &thread->poll.clock);
    sample_send_stackless(poller->table, thread, poller->tick, weight, true);
}

void thread_poll_close_gap(struct poller *poller, struct thread *thread)
{
    task_read_clock(&thread->task, &thread->poll.clock);
    sample_send_unsampled(poller->table, thread, poller->tick);
    thread->poll.is_unsure = true;
}
