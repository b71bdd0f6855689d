#include "sampler/tracer/survey.h"

#include "sampler/clock.h"
#include "sampler/procfs/process.h"
#include "sampler/tracer/capture.h"
#include "sampler/tracer/locks.h"
#include "sampler/tracer/repair/completion.h"

enum {
    MAX_LOOKS = 3,
};

enum finding {
    FOUND_SETTLED, /* sampled, unchanged or gone */
    FOUND_NEEDING_STOP,
    FOUND_MOVING, /* it woke while it was being read */
};

static uint64_t sleep_site(uint64_t pc, uint64_t sp)
{
    return pc ^ (sp << 24 | sp >> 40);
}

bool thread_has_slept_at(const struct thread *thread, uint64_t pc, uint64_t sp)
{
    for (unsigned index = 0; index < SLEEP_SITE_COUNT; index++)
        if (thread->sleep_sites[index] == sleep_site(pc, sp))
            return true;
    return false;
}

void thread_learn_registers(struct thread *thread, const struct snapshot *snapshot)
{
    const struct architecture *architecture = snapshot->architecture;
    const uint64_t *value = snapshot->registers.value;
    if (!thread->needs_registers || thread->state == THREAD_RUNNING)
        return;
    thread->needs_registers = false;
    thread->register_site = sleep_site(value[architecture->pc], value[architecture->sp]);
    thread->learned_registers = snapshot->registers;
}

static void note_sleep(struct thread *thread, const struct task_call *seen,
                       const struct system_call *call)
{
    bool known_site = thread_has_slept_at(thread, seen->pc, seen->sp);
    /* Where job control or a page fault holds it, it does work at other times. */
    if (!known_site && seen->number >= 0 && thread->state != THREAD_STOPPED)
        thread->sleep_sites[thread->next_sleep_site++ % SLEEP_SITE_COUNT] =
            sleep_site(seen->pc, seen->sp);
    /* A call that was stopped goes on under another name, but with the same arguments. */
    if (!known_site || !call_is(call, "restart_syscall") ||
        memcmp(call->arguments, thread->sleep_call.arguments, sizeof call->arguments) != 0)
        thread->sleep_call = *call;
}

/* A thread cannot move without being put on a core. Where the kernel does not count that, the same
 * call at the same place is the best evidence there is. */
static bool stayed_still(struct thread *thread, const struct task_call *seen)
{
    uint64_t arrivals = thread->clock.arrivals;
    if (!task_read_clock(&thread->task, &thread->clock))
        return false;
    if (thread->process->directory.has_schedstat)
        return thread->clock.arrivals == arrivals;
    struct task_call again;
    return task_read_call(&thread->task, &again) && !again.running && again.sp == seen->sp &&
           again.pc == seen->pc &&
           memcmp(again.arguments, seen->arguments, sizeof again.arguments) == 0;
}

static struct registers visible_registers(const struct architecture *architecture,
                                          const struct task_call *seen)
{
    struct registers registers = {0};
    registers_set(&registers, architecture->sp, seen->sp);
    registers_set(&registers, architecture->pc, seen->pc);
    for (unsigned index = 0; seen->number >= 0 && index < CALL_ARGUMENT_COUNT; index++)
        registers_set(&registers, architecture->argument_registers[index], seen->arguments[index]);
    return registers;
}

static bool should_stop(const struct thread *thread, const struct system_call *call,
                        enum stop_policy policy, bool needs_registers)
{
    /* Job control has already ended whatever call it was in, and a detach leaves it stopped. */
    if (thread->state == THREAD_STOPPED)
        return needs_registers && procfs_status_number(thread->task.tid, "TracerPid") == 0;
    return (policy == STOP_ALL || needs_registers) && thread->state == THREAD_SLEEPING &&
           call_is_safe_to_stop(call, thread->task.tid);
}

static enum finding read_sleeper(struct roster *roster, struct thread *thread,
                                 enum stop_policy policy)
{
    const struct architecture *architecture = thread->process->architecture;
    struct task_call seen;
    /* An exiting thread has given up its stack, and shows no stack pointer. */
    if (!architecture || !task_read_call(&thread->task, &seen) || (!seen.running && !seen.sp)) {
        capture_without_stack(roster->outbox, thread, false);
        thread->at_rest = true;
        return FOUND_SETTLED;
    }
    if (seen.running)
        return FOUND_MOVING;
    struct system_call call = thread->completion ? *completion_call(thread->completion)
                                                 : call_identify(architecture, thread->task.tid,
                                                                 seen.number, seen.arguments);
    note_sleep(thread, &seen, &call);
    locks_note_wait(thread, &thread->sleep_call);
    bool learned = thread->register_site == sleep_site(seen.pc, seen.sp);
    if (should_stop(thread, &call, policy, thread->needs_registers && !learned))
        return FOUND_NEEDING_STOP;

    struct registers registers =
        learned ? thread->learned_registers : visible_registers(architecture, &seen);
    struct capture *capture = capture_begin(roster->outbox, thread, architecture, &registers);
    capture_copy_stack(roster->outbox, capture, thread);
    if (!stayed_still(thread, &seen))
        return FOUND_MOVING;
    capture_finish(roster->outbox, capture, thread, &thread->sleep_call);
    thread->at_rest = true;
    if (!thread->has_moved)
        task_rest(&thread->task);
    return FOUND_SETTLED;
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

static enum finding look(struct roster *roster, struct thread *thread, enum stop_policy policy)
{
    struct task_clock before = thread->clock;
    bool present = task_read_clock(&thread->task, &thread->clock);
    /* This also spares a sleeper that has been woken but has not yet run: it is still inside its
     * call, and a stop could make that start its timeout again. */
    if (present && thread->at_rest && thread->process->directory.has_schedstat &&
        memcmp(&before, &thread->clock, sizeof before) == 0) {
        task_rest(&thread->task);
        thread->still_looks++;
        return FOUND_SETTLED;
    }
    thread->has_moved |= thread->surveyed_ns != 0;
    thread->still_looks = 0;
    thread->may_have_forked = true;
    thread->at_rest = false;
    locks_forget_wait(thread);
    struct task_stat stat;
    if (!present || !task_read_stat(&thread->task, &stat) || stat.exiting || stat.kernel_worker) {
        roster_end_thread(roster, thread);
        return FOUND_SETTLED;
    }
    thread->surveyed_ns = monotonic_ns();
    thread->state = state_named(stat.state);
    thread->has_moved |= thread->state == THREAD_RUNNING;
    thread->core = stat.core;
    roster_update(roster, thread, &stat);
    bool held_by_us = stat.state == 't' && (thread->seized || thread->completion);
    if (held_by_us)
        return FOUND_SETTLED;
    return thread->state == THREAD_RUNNING ? FOUND_NEEDING_STOP
                                           : read_sleeper(roster, thread, policy);
}

bool survey_thread(struct roster *roster, struct thread *thread, enum stop_policy policy)
{
    enum finding finding = FOUND_MOVING;
    for (unsigned looks = 0; finding == FOUND_MOVING && looks < MAX_LOOKS; looks++)
        finding = look(roster, thread, policy);
    return finding == FOUND_NEEDING_STOP && !thread->seized && !thread->completion;
}

static void open_gap(void *tid G_GNUC_UNUSED, void *thread, void *outbox)
{
    capture_without_stack(outbox, thread, true);
    ((struct thread *)thread)->at_rest = false;
}

void survey_open_gap(struct roster *roster)
{
    g_hash_table_foreach(roster->threads, open_gap, roster->outbox);
}

static void close_gap(void *tid G_GNUC_UNUSED, void *element, void *unused G_GNUC_UNUSED)
{
    struct thread *thread = element;
    task_read_clock(&thread->task, &thread->clock);
    thread_skip_time(thread);
}

void survey_close_gap(struct roster *roster)
{
    g_hash_table_foreach(roster->threads, close_gap, NULL);
}
