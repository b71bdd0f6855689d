#include "sampler/tracer/task_table.h"

#include <sched.h>

#include "lib/base/clock.h"
#include "rank.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/isolation.h"
#include "sampler/tracer/locks.h"
#include "sampler/tracer/samples.h"

enum {
    NEWEST_THREADS = 256,
    MAX_GENERATIONS = 1000 /* only reused ids could make a loop of the ancestors */
};

void task_table_init(struct task_table *table, struct outbox *outbox, bool follows_children)
{
    *table = (struct task_table){
        .outbox = outbox,
        .follows_children = follows_children,
        .command_status = -1,
        .preemption.is_assured = preemption_is_assured(),
        .processes = g_ptr_array_new(),
        .threads = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
    };
}

struct thread *task_table_find_thread(const struct task_table *table, pid_t tid)
{
    return g_hash_table_lookup(table->threads, GINT_TO_POINTER(tid));
}

struct process *task_table_find_process(const struct task_table *table, pid_t pid)
{
    return g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
}

struct thread *task_table_find_by_own_id(const struct task_table *table,
                                         const struct process *process, pid_t id)
{
    if (process->threads_by_own_id)
        return g_hash_table_lookup(process->threads_by_own_id, GINT_TO_POINTER(id));
    struct thread *thread = task_table_find_thread(table, id);
    return thread && !thread->process->threads_by_own_id ? thread : NULL;
}

static void announce_program(struct task_table *table, struct process *process, pid_t tid,
                             const struct task_stat *stat)
{
    process->image = stat->image;
    process->is_fork = stat->is_fork;
    process->architecture = procfs_architecture(tid);
    process->code_version++;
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
    outbox_add_record(table->outbox, &(struct record){RECORD_PROCESS, .process = record});
    struct program program = {process->number, process->pid, process->architecture,
                              stat->image.initial_sp};
    outbox_add(table->outbox, MESSAGE_PROGRAM, &program, sizeof program);
}

static unsigned count_ancestors(pid_t parent_pid)
{
    unsigned count = 1;
    for (struct task_stat stat;
         count < MAX_GENERATIONS && parent_pid > 0 && procfs_stat(parent_pid, &stat); count++)
        parent_pid = stat.parent_pid;
    return count;
}

struct process *task_table_add_process(struct task_table *table, pid_t pid, bool newborn,
                                       bool is_target)
{
    if (task_table_find_process(table, pid))
        return NULL;
    struct process added = {
        .number = table->process_count + 1,
        .pid = pid,
        .is_target = is_target,
        .found_ns = monotonic_ns(),
        .exec_seen = newborn,
        .counts_from_birth = newborn,
    };
    struct task_stat stat;
    struct task_directory directory;
    if (!task_directory_open(&directory, pid)) {
        table->lacked_descriptors |= errno == EMFILE;
        return NULL;
    }
    if (!procfs_stat(pid, &stat) || !process_accounts_open(&added.accounts, pid, &stat, newborn)) {
        task_directory_close(&directory);
        return NULL;
    }
    added.directory = g_rc_box_dup(sizeof directory, &directory);
    const struct process *parent = task_table_find_process(table, stat.parent_pid);
    added.parent_pid = stat.parent_pid;
    added.parent_number = parent ? parent->number : 0;
    added.generation = parent ? parent->generation + 1 : count_ancestors(stat.parent_pid);
    added.threads = g_ptr_array_new();
    added.threads_by_own_id = procfs_nested_id(pid) ? g_hash_table_new(NULL, NULL) : NULL;
    struct process *process = g_memdup2(&added, sizeof added);
    g_ptr_array_add(table->processes, process);
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), process);
    pid_t tid = procfs_live_thread(pid) ?: pid;
    struct task_stat live;
    if (procfs_stat(tid, &live))
        stat.image = live.image;
    table->process_count++;
    table->live_targets += is_target;
    announce_program(table, process, tid, &stat);
    return process;
}

static void announce_thread(struct task_table *table, struct thread *thread, const char *name)
{
    g_strlcpy(thread->name, name, sizeof thread->name);
    struct record_thread record = {thread->number, thread->process->number, thread->task.tid, name};
    outbox_add_record(table->outbox, &(struct record){RECORD_THREAD, .thread = record});
}

struct thread *task_table_add_thread(struct task_table *table, struct process *process, pid_t tid)
{
    if (task_table_find_thread(table, tid))
        return NULL;
    struct thread added = {.process = process};
    struct task_stat stat;
    task_init(&added.task, process->directory, tid);
    if (!task_read_stat(&added.task, &stat) || stat.exiting || stat.kernel_worker ||
        !task_read_clock(&added.task, &added.poll.clock)) {
        task_deinit(&added.task);
        return NULL;
    }
    /* A main thread that turns up late is another thread that took its id in exec. */
    bool took_main_id = tid == process->pid && process->listed;
    thread_accounts_open(&added, &stat, process->counts_from_birth && !took_main_id);
    task_rest(&added.task);
    added.poll.state = stat.state == 'R' ? THREAD_RUNNING : THREAD_SLEEPING;
    added.own_id = process->threads_by_own_id ? procfs_nested_id(tid) : tid;
    added.number = ++table->thread_count;
    struct thread *thread = g_memdup2(&added, sizeof added);
    g_ptr_array_add(process->threads, thread);
    process->live_threads++;
    if (process->threads_by_own_id && thread->own_id)
        g_hash_table_insert(process->threads_by_own_id, GINT_TO_POINTER(thread->own_id), thread);
    g_hash_table_insert(table->threads, GINT_TO_POINTER(tid), thread);
    announce_thread(table, thread, stat.name);
    return thread;
}

void task_table_list_threads(struct task_table *table, struct process *process,
                             void (*visit)(void *context, pid_t tid), void *context)
{
    /* An unchanged count proves nothing: a new thread may have replaced one that was exiting. Only
     * a main thread stays in the count once it has exited. */
    unsigned known = process->live_threads + !task_table_find_thread(table, process->pid);
    unsigned count = task_directory_count(process->directory);
    if (process->listed && process->live_threads > 0 && count == known)
        return;
    /* Listing thousands takes long, and the busy ones are mostly the oldest or the newest. */
    if (!process->listed && count > 8 * NEWEST_THREADS)
        task_directory_list(process->directory, count - NEWEST_THREADS, visit, context);
    task_directory_list(process->directory, 0, visit, context);
    if (!process->counts_from_birth)
        process_accounts_start_again(process);
    process->counts_from_birth = process->listed = true;
}

void task_table_update(struct task_table *table, struct thread *thread,
                       const struct task_stat *stat)
{
    struct process *process = thread->process;
    process->virtual_bytes = stat->virtual_bytes;
    if (!g_str_equal(thread->name, stat->name))
        announce_thread(table, thread, stat->name);
    bool same_program = memcmp(&stat->image, &process->image, sizeof stat->image) == 0;
    /* The thread that was asked for the architecture may have been exiting. */
    if (stat->image.initial_sp == 0 ||
        (same_program && (process->architecture || !procfs_architecture(thread->task.tid))))
        return;
    process->exec_seen = true;
    process->sanitizer = SANITIZER_UNKNOWN;
    process->exec_cpu_ns = thread->poll.clock.cpu_ns;
    thread->stack.thread_pointer = thread->stack.rehearsal_sp = 0;
    announce_program(table, process, thread->task.tid, stat);
}

struct program_hints task_table_program(const struct thread *thread)
{
    struct process *process = thread->process;
    module_check_refresh(&process->modules, thread->task.tid, process->image,
                         process->virtual_bytes);
    return (struct program_hints){
        .process = process->number,
        .pid = process->pid,
        .architecture = process->architecture,
        .initial_sp = process->image.initial_sp,
        .code_version = process->code_version,
        .modules = process->modules.modules,
        .switches_stacks = process->switches_stacks || process->modules.runs_go,
    };
}

static void close_thread(struct task_table *table, struct thread *thread)
{
    sample_send_deferred(table, thread);
    thread_accounts_close(thread, table->outbox);
}

void task_table_end_thread(struct task_table *table, struct thread *thread)
{
    if (thread->ended)
        return;
    thread->ended = true;
    thread->process->live_threads--;
    if (thread->process->threads_by_own_id)
        g_hash_table_remove(thread->process->threads_by_own_id, GINT_TO_POINTER(thread->own_id));
    locks_forget_wait(thread);
    g_hash_table_remove(table->threads, GINT_TO_POINTER(thread->task.tid));
    close_thread(table, thread);
}

static void end_process(struct task_table *table, struct process *process)
{
    for (unsigned index = 0; index < process->threads->len; index++)
        task_table_end_thread(table, process->threads->pdata[index]);
    process->ended = true;
    process_accounts_report(process, table->outbox);
    struct process *parent = task_table_find_process(table, process->parent_pid);
    if (parent && table->follows_children)
        process_accounts_hand_over(&process->accounts, &parent->accounts);
    g_hash_table_remove(table->by_pid, GINT_TO_POINTER(process->pid));
    table->live_targets -= process->is_target;
    outbox_add_record(table->outbox,
                      &(struct record){RECORD_PROCESS_END, .process_end = {process->number}});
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
    if (present && table->follows_children)
        process_accounts_note_reaped(&process->accounts, &stat);
    return !present || (task_has_exited(&stat) && stat.threads <= 1);
}

static int compare_generations(const void *first, const void *second)
{
    const struct process *const *one = first, *const *other = second;
    return (int)(*one)->generation - (int)(*other)->generation;
}

/* Parents are put before their children. So a child whose time is in what its parent has reaped is
 * found to be gone, and hands that time over before the parent reports. */
static void account(struct task_table *table, bool exactly)
{
    g_ptr_array_sort(table->processes, compare_generations);
    for (unsigned index = 0; index < table->processes->len; index++) {
        struct process *process = table->processes->pdata[index];
        if (process->ended)
            continue;
        /* Exiting takes CPU time. One look can catch the old main thread just as exec replaces it.
         */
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

void task_table_account(struct task_table *table)
{
    account(table, true);
}

void task_table_account_cheaply(struct task_table *table)
{
    account(table, false);
}

void task_table_note_exit(struct task_table *table, pid_t tid, int exit_status)
{
    struct thread *thread = task_table_find_thread(table, tid);
    struct process *process = task_table_find_process(table, tid);
    if (thread)
        task_table_end_thread(table, thread);
    if (process) {
        process->has_exited = true;
        task_table_account(table);
    }
    if (tid == table->command_pid && table->command_status < 0)
        table->command_status = exit_status;
}

void task_table_close(struct task_table *table)
{
    task_table_account(table);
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
    g_ptr_array_unref(process->threads);
    g_clear_pointer(&process->threads_by_own_id, g_hash_table_unref);
    g_clear_pointer(&process->locks, g_hash_table_unref);
    module_check_deinit(&process->modules);
    g_rc_box_release_full(process->directory, (GDestroyNotify)task_directory_close);
    g_free(process);
}

void task_table_sweep(struct task_table *table)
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
