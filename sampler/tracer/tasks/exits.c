#include "sampler/tracer/tasks/exits.h"

#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/record/ending.h"
#include "sampler/target/procfs/exit_status.h"
#include "sampler/tracer/account/locks.h"
#include "sampler/tracer/account/samples.h"
#include "sampler/tracer/tasks/vm_threads.h"
#include "sampler/tracer/trace.h"

enum {
    SIGNAL_STATUS_BASE = 128, /* a shell adds it to the number of a signal */
};

static void close_thread(struct task_table *table, struct thread *thread)
{
    sample_send_deferred(table, thread);
    thread_accounts_close(thread, table->outbox);
}

void exits_end_thread(struct task_table *table, struct thread *thread)
{
    if (thread->ended)
        return;
    thread->ended = true;
    thread->process->live_threads--;
    if (thread->process->threads_by_own_id)
        g_hash_table_remove(thread->process->threads_by_own_id,
                            GINT_TO_POINTER(thread->stack.own_id));
    locks_forget_wait(thread);
    g_hash_table_remove(table->threads, GINT_TO_POINTER(thread->task.tid));
    close_thread(table, thread);
}

static void note_command_status(struct task_table *table, pid_t pid, struct ending ending)
{
    if (pid == table->command_pid && table->command_status < 0)
        table->command_status =
            (int)ending.code + (ending.kind == ENDING_SIGNAL ? SIGNAL_STATUS_BASE : 0);
}

/* A child of the tracer is reaped here, so its clocks must have been read. */
static struct ending take_ending(struct task_table *table, const struct process *process)
{
    struct ending reaped = ending_from_wait_status(trace_reap(process->pid));
    if (reaped.kind != ENDING_UNKNOWN) {
        note_command_status(table, process->pid, reaped);
        return reaped;
    }
    if (process->exit.ending.kind != ENDING_UNKNOWN)
        return process->exit.ending;
    int status = exit_status_read(process->directory, process->exit.pidfd);
    bool is_doubtful = status == 0 && process->exit.outlives_main_thread;
    return ending_from_wait_status(is_doubtful ? -1 : status);
}

static void end_process(struct task_table *table, struct process *process)
{
    for (unsigned index = 0; index < process->threads->len; index++)
        exits_end_thread(table, process->threads->pdata[index]);
    process->ended = true;
    process_accounts_report(process, table->outbox);
    struct process *parent = task_table_find_process(table, process->parent_pid);
    if (parent && table->follows_children)
        process_accounts_hand_over(&process->accounts, &parent->accounts);
    if (parent && (!process->has_exited || process->group.has_outside_child))
        parent->group.has_outside_child = true;
    g_hash_table_remove(table->by_pid, GINT_TO_POINTER(process->pid));
    table->live_targets -= process->is_target;
    struct record_process_end end = {process->number, take_ending(table, process),
                                     process->is_target};
    outbox_add_record(table->outbox, &(struct record){RECORD_PROCESS_END, .process_end = end});
}

void exits_drop_process(struct task_table *table, struct process *process)
{
    process_accounts_read(process);
    end_process(table, process);
}

static bool looks_exited(const struct task_table *table, struct process *process)
{
    struct task leader;
    struct task_stat stat;
    task_init(&leader, process->directory, process->pid);
    bool present = task_read_stat(&leader, &stat);
    task_deinit(&leader);
    if (present)
        process->parent_pid = stat.parent_pid;
    if (present && table->follows_children && !process->group.has_outside_child)
        process_accounts_note_reaped(&process->accounts, &stat);
    /* A command that is gone was reaped by a stopper, whose result brings its status. */
    if (!present)
        return process->pid != table->command_pid || table->command_status >= 0;
    process->exit.outlives_main_thread |= task_has_exited(&stat) && stat.threads > 1;
    return task_has_exited(&stat) && stat.threads <= 1;
}

static int compare_generations(const void *first, const void *second)
{
    const struct process *const *one = first, *const *other = second;
    return (int)(*one)->generation - (int)(*other)->generation;
}

/* Parents are read before their children, and report after them. So if a parent's count includes a
 * reaped child, that child is found to be gone, and its time is not counted twice. */
static void account(struct task_table *table, bool exactly)
{
    g_ptr_array_sort(table->processes, compare_generations);
    for (unsigned index = 0; index < table->processes->len; index++) {
        struct process *process = table->processes->pdata[index];
        if (process->ended)
            continue;
        /* Exiting takes CPU time, so only a process that has run is checked. It is checked twice,
         * since one check can catch the old main thread just as exec replaces it. */
        bool is_due = exactly || monotonic_ns() >= process->scan.backoff_end_ns;
        bool moved = (is_due && process_accounts_read(process)) || process->live_threads == 0 ||
                     process->accounts.read_ns - process->accounts.reported_ns >= NS_PER_US;
        bool suspected = moved && looks_exited(table, process);
        process->has_exited |= suspected && looks_exited(table, process);
    }
    for (unsigned index = table->processes->len; index-- > 0;) {
        struct process *process = table->processes->pdata[index];
        if (!process->ended && process->has_exited)
            end_process(table, process);
        else if (!process->ended)
            process_accounts_report(process, table->outbox);
    }
}

void exits_account(struct task_table *table)
{
    account(table, true);
}

void exits_account_cheaply(struct task_table *table)
{
    account(table, false);
}

void exits_note_zombie(struct task_table *table, pid_t tid, int wait_status)
{
    struct ending ending = ending_from_wait_status(wait_status);
    struct thread *thread = task_table_find_thread(table, tid);
    struct process *process = task_table_find_process(table, tid);
    if (thread)
        exits_end_thread(table, thread);
    if (process) {
        process->has_exited = true;
        process->exit.ending = ending;
        exits_account(table);
    }
    note_command_status(table, tid, ending);
}

void exits_close_all(struct task_table *table)
{
    exits_account(table);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, table->threads);
    for (void *thread; g_hash_table_iter_next(&threads, NULL, &thread);)
        close_thread(table, thread);
}

static void sweep_threads(struct process *process)
{
    for (unsigned index = process->threads->len;
         process->threads->len > process->live_threads && index-- > 0;) {
        struct thread *thread = process->threads->pdata[index];
        if (!thread->ended)
            continue;
        g_ptr_array_remove_index_fast(process->threads, index);
        g_clear_pointer(&thread->choice.handle, thread_handle_release);
        g_clear_pointer(&thread->sample.deferred, g_array_unref);
        task_deinit(&thread->task);
        g_free(thread);
    }
}

static void destroy_process(struct process *process)
{
    vm_threads_close(process);
    if (process->exit.pidfd >= 0)
        close(process->exit.pidfd);
    g_ptr_array_unref(process->threads);
    g_clear_pointer(&process->threads_by_own_id, g_hash_table_unref);
    g_clear_pointer(&process->locks, g_hash_table_unref);
    module_check_deinit(&process->modules);
    g_rc_box_release_full(process->directory, (GDestroyNotify)task_directory_close);
    g_free(process);
}

void exits_sweep(struct task_table *table)
{
    unsigned kept = 0;
    for (unsigned index = 0; index < table->processes->len; index++) {
        struct process *process = table->processes->pdata[index];
        sweep_threads(process);
        if (process->ended)
            destroy_process(process);
        else
            table->processes->pdata[kept++] = process;
    }
    g_ptr_array_set_size(table->processes, (int)kept);
}
