#include "sampler/tracer/roster.h"

#include <sched.h>

#include "rank.h"
#include "sampler/clock.h"
#include "sampler/procfs/process.h"
#include "sampler/tracer/locks.h"
#include "sampler/tracer/walk.h"
#include "sampler/tracer/witness.h"

enum {
    MAX_GENERATIONS = 1000 /* only reused ids could make a loop of the ancestors */
};

struct discovery {
    struct roster *roster;
    struct process *process;
};

void roster_init(struct roster *roster, struct outbox *outbox, bool follows_children)
{
    *roster = (struct roster){
        .outbox = outbox,
        .follows_children = follows_children,
        .command_status = -1,
        .processes = g_ptr_array_new(),
        .threads = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
    };
}

struct thread *roster_find_thread(const struct roster *roster, pid_t tid)
{
    return g_hash_table_lookup(roster->threads, GINT_TO_POINTER(tid));
}

struct process *roster_find_process(const struct roster *roster, pid_t pid)
{
    return g_hash_table_lookup(roster->by_pid, GINT_TO_POINTER(pid));
}

struct thread *roster_find_by_own_id(const struct roster *roster, const struct process *process,
                                     pid_t id)
{
    if (process->threads_by_own_id)
        return g_hash_table_lookup(process->threads_by_own_id, GINT_TO_POINTER(id));
    struct thread *thread = roster_find_thread(roster, id);
    return thread && !thread->process->threads_by_own_id ? thread : NULL;
}

static void announce_program(struct roster *roster, struct process *process, pid_t tid,
                             const struct task_stat *stat)
{
    process->image = stat->image;
    process->is_fork = stat->is_fork;
    process->architecture = procfs_architecture(tid);
    g_clear_pointer(&process->walk, walk_space_destroy);
    cpu_set_t cores;
    g_autofree char *command = procfs_command_line(tid);
    struct record_process record = {
        .process = process->number,
        .pid = process->pid,
        .parent = process->parent_number,
        .architecture = process->architecture ? process->architecture->id : ARCHITECTURE_UNKNOWN,
        .cores = sched_getaffinity(tid, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 0,
        .name = stat->name,
        .command = command,
        .rank_plus_one = rank_of_process(tid) + 1,
    };
    outbox_add_record(roster->outbox, &(struct record){RECORD_PROCESS, .process = record});
    struct program program = {process->number, process->pid, process->architecture,
                              stat->image.initial_sp};
    outbox_add(roster->outbox, MESSAGE_PROGRAM, &program, sizeof program);
}

static unsigned count_ancestors(pid_t parent_pid)
{
    unsigned count = 1;
    for (struct task_stat stat;
         count < MAX_GENERATIONS && parent_pid > 0 && procfs_stat(parent_pid, &stat); count++)
        parent_pid = stat.parent_pid;
    return count;
}

struct process *roster_add_process(struct roster *roster, pid_t pid, bool newborn, bool is_target)
{
    if (roster_find_process(roster, pid))
        return NULL;
    struct process added = {
        .number = roster->process_count + 1,
        .pid = pid,
        .is_target = is_target,
        .found_ns = monotonic_ns(),
        .exec_seen = newborn,
        .counts_from_birth = newborn,
    };
    struct task_stat stat;
    if (!task_directory_open(&added.directory, pid)) {
        roster->lacked_descriptors |= errno == EMFILE;
        return NULL;
    }
    if (!procfs_stat(pid, &stat) || !ledger_open(&added.ledger, pid, &stat, newborn)) {
        task_directory_close(&added.directory);
        return NULL;
    }
    const struct process *parent = roster_find_process(roster, stat.parent_pid);
    added.parent_pid = stat.parent_pid;
    added.parent_number = parent ? parent->number : 0;
    added.generation = parent ? parent->generation + 1 : count_ancestors(stat.parent_pid);
    added.threads = g_ptr_array_new();
    added.threads_by_own_id = procfs_nested_id(pid) ? g_hash_table_new(NULL, NULL) : NULL;
    struct process *process = g_memdup2(&added, sizeof added);
    g_ptr_array_add(roster->processes, process);
    g_hash_table_insert(roster->by_pid, GINT_TO_POINTER(pid), process);
    pid_t tid = procfs_live_thread(pid) ?: pid;
    struct task_stat live;
    if (procfs_stat(tid, &live))
        stat.image = live.image;
    roster->process_count++;
    roster->live_targets += is_target;
    announce_program(roster, process, tid, &stat);
    return process;
}

static void announce_thread(struct roster *roster, struct thread *thread, const char *name)
{
    g_strlcpy(thread->name, name, sizeof thread->name);
    struct record_thread record = {thread->number, thread->process->number, thread->task.tid, name};
    outbox_add_record(roster->outbox, &(struct record){RECORD_THREAD, .thread = record});
}

static void add_thread(void *context, pid_t tid)
{
    const struct discovery *discovery = context;
    struct process *process = discovery->process;
    if (roster_find_thread(discovery->roster, tid))
        return;
    struct thread added = {.process = process};
    struct task_stat stat;
    task_init(&added.task, &process->directory, tid);
    if (!task_read_stat(&added.task, &stat) || stat.exiting || stat.kernel_worker ||
        !task_read_clock(&added.task, &added.clock)) {
        task_deinit(&added.task);
        return;
    }
    /* A main thread that turns up late is another thread that took its id in exec. */
    bool usurper = tid == process->pid && process->listed;
    if (!process->counts_from_birth || usurper) {
        added.reported = added.clock;
        added.user_ticks = stat.user_ticks;
        added.reported_at_ns = monotonic_ns();
    }
    task_rest(&added.task);
    added.own_id = process->threads_by_own_id ? procfs_nested_id(tid) : tid;
    added.number = ++discovery->roster->thread_count;
    struct thread *thread = g_memdup2(&added, sizeof added);
    g_ptr_array_add(process->threads, thread);
    process->live_threads++;
    if (process->threads_by_own_id && thread->own_id)
        g_hash_table_insert(process->threads_by_own_id, GINT_TO_POINTER(thread->own_id), thread);
    g_hash_table_insert(discovery->roster->threads, GINT_TO_POINTER(tid), thread);
    announce_thread(discovery->roster, thread, stat.name);
}

void roster_discover(struct roster *roster, struct process *process)
{
    /* An unchanged count proves nothing: a new thread may have replaced one that was exiting. Only
     * a main thread stays in the count once it has exited. */
    unsigned known = process->live_threads + !roster_find_thread(roster, process->pid);
    if (process->listed && process->live_threads > 0 &&
        task_directory_count(&process->directory) == known)
        return;
    task_directory_list(&process->directory, add_thread, &(struct discovery){roster, process});
    if (!process->counts_from_birth)
        ledger_start_again(process);
    process->counts_from_birth = process->listed = true;
}

void roster_update(struct roster *roster, struct thread *thread, const struct task_stat *stat)
{
    struct process *process = thread->process;
    process->virtual_bytes = stat->virtual_bytes;
    thread_note_user_time(thread, stat);
    if (!g_str_equal(thread->name, stat->name))
        announce_thread(roster, thread, stat->name);
    bool same_program = memcmp(&stat->image, &process->image, sizeof stat->image) == 0;
    /* The thread that was asked for the architecture may have been exiting. */
    if (stat->image.initial_sp == 0 ||
        (same_program && (process->architecture || !procfs_architecture(thread->task.tid))))
        return;
    process->exec_seen = true;
    process->sanitizer = SANITIZER_UNKNOWN;
    process->exec_cpu_ns = thread->clock.cpu_ns;
    thread->thread_pointer = thread->rehearsal_sp = 0;
    g_clear_pointer(&thread->walk, walk_thread_destroy);
    announce_program(roster, process, thread->task.tid, stat);
}

int64_t thread_time_asleep_in(const struct thread *thread, const struct system_call *call)
{
    bool same = thread->slept_at_last_sample && call->number == thread->sleep_call.number &&
                memcmp(call->arguments, thread->sleep_call.arguments, sizeof call->arguments) == 0;
    return same ? monotonic_ns() - thread->reported_at_ns : 0;
}

static void report_thread_end(struct roster *roster, struct thread *thread)
{
    task_read_clock(&thread->task, &thread->clock);
    struct record_sample rest;
    thread_take_time(thread, &rest);
    struct record record = {RECORD_THREAD_END, .thread_end = {thread->number, .cpu_us = rest.cpu_us}};
    outbox_add_record(roster->outbox, &record);
}

void roster_end_thread(struct roster *roster, struct thread *thread)
{
    if (thread->ended)
        return;
    thread->ended = true;
    thread->process->live_threads--;
    if (thread->process->threads_by_own_id)
        g_hash_table_remove(thread->process->threads_by_own_id, GINT_TO_POINTER(thread->own_id));
    locks_forget_wait(thread);
    g_hash_table_remove(roster->threads, GINT_TO_POINTER(thread->task.tid));
    report_thread_end(roster, thread);
}

static void end_process(struct roster *roster, struct process *process)
{
    for (unsigned index = 0; index < process->threads->len; index++)
        roster_end_thread(roster, process->threads->pdata[index]);
    process->ended = true;
    ledger_report(process, roster->outbox);
    struct process *parent = roster_find_process(roster, process->parent_pid);
    if (parent && roster->follows_children)
        ledger_hand_over(&process->ledger, &parent->ledger);
    g_hash_table_remove(roster->by_pid, GINT_TO_POINTER(process->pid));
    roster->live_targets -= process->is_target;
    outbox_add_record(roster->outbox,
                      &(struct record){RECORD_PROCESS_END, .process_end = {process->number}});
}

static bool looks_exited(const struct roster *roster, struct process *process)
{
    struct task leader;
    struct task_stat stat;
    task_init(&leader, &process->directory, process->pid);
    bool present = task_read_stat(&leader, &stat);
    task_deinit(&leader);
    if (present)
        process->parent_pid = stat.parent_pid;
    if (present && roster->follows_children)
        ledger_note_reaped(&process->ledger, &stat);
    return !present || (task_has_exited(&stat) && stat.threads <= 1);
}

static int compare_generations(const void *first, const void *second)
{
    const struct process *const *one = first, *const *other = second;
    return (int)(*one)->generation - (int)(*other)->generation;
}

/* Parents are put before their children. So a child whose time is in what its parent has reaped is
 * found to be gone, and hands that time over before the parent reports. */
void roster_account(struct roster *roster)
{
    g_ptr_array_sort(roster->processes, compare_generations);
    for (unsigned index = 0; index < roster->processes->len; index++) {
        struct process *process = roster->processes->pdata[index];
        if (process->ended)
            continue;
        /* Exiting takes CPU time. One look can catch the old main thread just as exec replaces it.
         */
        bool moved = ledger_read(process) || process->live_threads == 0 ||
                     process->ledger.read_ns - process->ledger.reported_ns >= NS_PER_US;
        bool suspected = moved && looks_exited(roster, process);
        process->has_exited |= suspected && looks_exited(roster, process);
    }
    for (unsigned index = roster->processes->len; index-- > 0;) {
        struct process *process = roster->processes->pdata[index];
        if (!process->ended && process->has_exited)
            end_process(roster, process);
        else if (!process->ended)
            ledger_report(process, roster->outbox);
    }
}

void roster_end_process(struct roster *roster, struct process *process)
{
    process->has_exited = true;
    roster_account(roster);
}

void roster_close(struct roster *roster)
{
    roster_account(roster);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, roster->threads);
    for (void *thread; g_hash_table_iter_next(&threads, NULL, &thread);)
        report_thread_end(roster, thread);
}

static void sweep_threads(struct process *process)
{
    for (unsigned index = process->threads->len;
         process->threads->len > process->live_threads && index-- > 0;) {
        struct thread *thread = process->threads->pdata[index];
        if (!thread->ended)
            continue;
        g_ptr_array_remove_index_fast(process->threads, index);
        g_clear_pointer(&thread->walk, walk_thread_destroy);
        task_deinit(&thread->task);
        g_free(thread);
    }
}

static void destroy_process(struct process *process)
{
    g_ptr_array_unref(process->threads);
    g_clear_pointer(&process->threads_by_own_id, g_hash_table_unref);
    g_clear_pointer(&process->locks, g_hash_table_unref);
    g_clear_pointer(&process->walk, walk_space_destroy);
    g_clear_pointer(&process->witness, witness_destroy);
    task_directory_close(&process->directory);
    g_free(process);
}

void roster_sweep(struct roster *roster)
{
    unsigned kept = 0;
    for (unsigned index = 0; index < roster->processes->len; index++) {
        struct process *process = roster->processes->pdata[index];
        sweep_threads(process);
        if (process->ended)
            destroy_process(process);
        else
            roster->processes->pdata[kept++] = process;
    }
    g_ptr_array_set_size(roster->processes, (int)kept);
}
