#include "sampler/tracer/ledger.h"

#include "sampler/clock.h"
#include "sampler/tracer/roster.h"

/* The most that a thread's clock can have been behind when it was last read. */
#define CLOCK_LAG_NS (20 * NS_PER_MS)

void ledger_note_reaped(struct ledger *ledger, const struct task_stat *stat)
{
    ledger->reaped_ns = (int64_t)stat->reaped_ticks * procfs_tick_ns();
}

bool ledger_open(struct ledger *ledger, pid_t pid, const struct task_stat *stat, bool newborn)
{
    *ledger = (struct ledger){0};
    if (clock_getcpuclockid(pid, &ledger->clock) != 0)
        return false;
    if (newborn)
        return true;
    ledger->start_ns = ledger->read_ns = ledger->reported_ns = clock_read_ns(ledger->clock);
    ledger_note_reaped(ledger, stat);
    ledger->children_ns = ledger->reaped_ns;
    return ledger->start_ns >= 0;
}

void ledger_start_again(struct process *process)
{
    struct ledger *ledger = &process->ledger;
    ledger_read(process);
    ledger->start_ns = ledger->reported_ns = ledger->read_ns;
}

bool ledger_read(struct process *process)
{
    struct ledger *ledger = &process->ledger;
    int64_t now_ns = clock_read_ns(ledger->clock);
    if (now_ns == ledger->read_ns)
        return false;
    /* The clock goes by the pid, so it is believed only if the process outlived the reading. */
    if (now_ns > ledger->read_ns && task_directory_count(&process->directory) > 0)
        ledger->read_ns = now_ns;
    return true;
}

void ledger_report(struct process *process, struct outbox *outbox)
{
    struct ledger *ledger = &process->ledger;
    /* A process that is gone was last read before its threads were. */
    int64_t own_ns = MAX(ledger->read_ns, process->ended ? ledger->start_ns + ledger->taken_ns : 0);
    int64_t own_us = MAX(own_ns - ledger->reported_ns, 0) / NS_PER_US;
    int64_t children_us = MAX(ledger->reaped_ns - ledger->children_ns, 0) / NS_PER_US;
    ledger->reported_ns += own_us * NS_PER_US;
    ledger->children_ns += children_us * NS_PER_US;
    if (own_us + children_us == 0)
        return;
    struct record_process_cpu gain = {process->number, own_us + children_us,
                                      .user_us = ledger->user_ns / NS_PER_US};
    ledger->user_ns = 0;
    outbox_add_record(outbox, &(struct record){RECORD_PROCESS_CPU, .process_cpu = gain});
}

void ledger_hand_over(const struct ledger *child, struct ledger *parent)
{
    parent->children_ns += child->reported_ns + child->children_ns;
}

void thread_note_user_time(struct thread *thread, const struct task_stat *stat)
{
    if (stat->user_ticks > thread->user_ticks && !thread->user_ticks_stale)
        thread->untaken_user_ns +=
            (int64_t)(stat->user_ticks - thread->user_ticks) * procfs_tick_ns();
    thread->user_ticks = stat->user_ticks;
    thread->user_ticks_stale = false;
}

/* In whole microseconds, leaving the rest for next time. */
static uint64_t take_gain_us(uint64_t now_ns, uint64_t *reported_ns, uint64_t possible_ns)
{
    uint64_t gain_ns = now_ns - *reported_ns;
    /* After an exec by another thread, the main thread's files show that thread's clock. */
    if (gain_ns > possible_ns) {
        *reported_ns = now_ns;
        return 0;
    }
    *reported_ns += gain_ns - gain_ns % NS_PER_US;
    return gain_ns / NS_PER_US;
}

void thread_take_time(struct thread *thread, struct record_sample *sample)
{
    int64_t now_ns = monotonic_ns();
    uint64_t possible_ns = now_ns - thread->reported_at_ns + CLOCK_LAG_NS;
    sample->cpu_us = take_gain_us(thread->clock.cpu_ns, &thread->reported.cpu_ns, possible_ns);
    sample->queue_us = take_gain_us(thread->clock.queue_ns, &thread->reported.queue_ns, INT64_MAX);
    thread->reported_at_ns = now_ns;
    thread->process->ledger.user_ns += thread->untaken_user_ns;
    thread->untaken_user_ns = 0;
    thread->process->ledger.taken_ns += (int64_t)sample->cpu_us * NS_PER_US;
}

void thread_skip_time(struct thread *thread)
{
    thread->untaken_user_ns = 0;
    thread->user_ticks_stale = true;
    thread_take_time(thread, &(struct record_sample){0});
}
