#include "sampler/tracer/tasks/task_table.h"

#include <sched.h>

#include "lib/base/clock.h"
#include "lib/base/time_slice.h"
#include "rank.h"
#include "sampler/target/procfs/exit_status.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/procfs/program.h"
#include "sampler/tracer/tasks/titles.h"
#include "sampler/tracer/tasks/vm_threads.h"

enum {
    NEWEST_THREADS = 256,
    MAX_BINARIES = 1024,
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
        .binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    script_names_init(&table->script_names);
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

/* Free it with g_free. A process that has exited has only its name, which may be a link's. */
static char *name_program(const struct task_table *table, const struct process_names *names)
{
    if (!*names->executable && !names->arguments[0])
        return g_strdup(g_hash_table_lookup(table->binaries, names->name) ?: names->name);
    char *program = process_program(names);
    g_autofree char *binary = process_binary(names);
    if (g_str_equal(program, binary) && g_hash_table_size(table->binaries) < MAX_BINARIES)
        g_hash_table_insert(table->binaries, g_strdup(names->name), g_steal_pointer(&binary));
    return program;
}

/* The parent of a fork that has made no exec, or NULL. */
static const struct process *find_original(const struct task_table *table,
                                           const struct task_stat *stat)
{
    const struct process *parent = task_table_find_process(table, stat->parent_pid);
    if (!stat->is_fork || !parent)
        return NULL;
    bool has_same_image =
        stat->image.initial_sp && memcmp(&parent->image, &stat->image, sizeof stat->image) == 0;
    return stat->exiting || has_same_image ? parent : NULL;
}

/* Returns whether the process has a title, which may hide its script. So a fork runs what its
 * parent does. */
static bool find_program(const struct task_table *table, struct process *process, pid_t tid,
                         const char *name, const struct process *original)
{
    struct process_names names;
    process_names_read(&names, tid, name);
    g_autofree char *program = original ? g_strdup(original->program) : name_program(table, &names);
    bool has_title = process_has_title(&names);
    g_strlcpy(process->program, program, sizeof process->program);
    process_names_deinit(&names);
    return has_title;
}

static void announce_program(struct task_table *table, struct process *process, pid_t tid,
                             const struct task_stat *stat)
{
    process->image = stat->image;
    process->is_fork = stat->is_fork;
    process->architecture = procfs_architecture(tid);
    process->unsupported_name = process->architecture ? NULL : procfs_unsupported_architecture(tid);
    process->code_version++;
    vm_threads_close(process);
    const struct process *original = find_original(table, stat);
    bool has_title = find_program(table, process, tid, stat->name, original);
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
        .program = process->program,
    };
    outbox_add_record(table->outbox, &(struct record){RECORD_PROCESS, .process = record});
    titles_begin(table->outbox, process, tid, has_title, original);
    struct program program = {process->number, process->pid, process->architecture,
                              .initial_sp = stat->image.initial_sp,
                              .unsupported_name = process->unsupported_name};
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
    added.exit.pidfd = exit_status_open(&directory, pid);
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
    process->exit.outlives_main_thread = tid != pid;
    struct task_stat live;
    if (procfs_stat(tid, &live))
        stat.image = live.image;
    table->process_count++;
    table->live_targets += is_target;
    announce_program(table, process, tid, &stat);
    return process;
}

static void record_name(struct task_table *table, const struct thread *thread, const char *name)
{
    struct record_thread record = {thread->number, thread->process->number, thread->task.tid, name};
    outbox_add_record(table->outbox, &(struct record){RECORD_THREAD, .thread = record});
}

static void announce_thread(struct task_table *table, struct thread *thread, const char *name)
{
    g_strlcpy(thread->name, name, sizeof thread->name);
    thread->vm_name = (struct thread_vm_name){0};
    thread->sample.is_current = false; /* even a sleep at the same place needs a new sample */
    record_name(table, thread, name);
}

void task_table_update_vm_name(struct task_table *table, struct thread *thread)
{
    g_autofree char *name = vm_threads_new_name(thread);
    if (name)
        record_name(table, thread, name);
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
    task_close_idle_files(&added.task);
    added.poll.state = stat.state == 'R' ? THREAD_RUNNING : THREAD_SLEEPING;
    added.stack.own_id = process->threads_by_own_id ? procfs_nested_id(tid) : tid;
    added.number = ++table->thread_count;
    struct thread *thread = g_memdup2(&added, sizeof added);
    g_ptr_array_add(process->threads, thread);
    process->live_threads++;
    if (process->threads_by_own_id && thread->stack.own_id)
        g_hash_table_insert(process->threads_by_own_id, GINT_TO_POINTER(thread->stack.own_id),
                            thread);
    g_hash_table_insert(table->threads, GINT_TO_POINTER(tid), thread);
    announce_thread(table, thread, stat.name);
    return thread;
}

void task_table_list_threads(struct task_table *table, struct process *process,
                             void (*visit)(void *context, pid_t tid), void *context)
{
    /* Only an exited main thread stays in the kernel's count. Threads that have ended must be taken
     * out of the table first, or a new thread could hide behind an unchanged count. */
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
        (same_program && (process->architecture || process->unsupported_name ||
                          !procfs_architecture(thread->task.tid))))
        return;
    process->exec_seen = true;
    process->exec_cpu_ns = thread->poll.clock.cpu_ns;
    thread->stack.thread_pointer = thread->stack.prefetch_sp = 0;
    announce_program(table, process, thread->task.tid, stat);
}

struct module_check *task_table_modules(const struct thread *thread)
{
    struct process *process = thread->process;
    module_check_refresh(&process->modules, thread->task.tid, process->image,
                         process->virtual_bytes);
    return &process->modules;
}

struct program_hints task_table_program(struct thread *thread)
{
    struct process *process = thread->process;
    struct interpreter *interpreter = &task_table_modules(thread)->interpreter;
    bool is_vm = interpreter->type && interpreter->type->vm;
    if (interpreter->type && !is_vm && !interpreter->lock)
        interpreter->lock =
            interpreter->type->find_lock(interpreter, live_memory(thread->task.tid));
    return (struct program_hints){
        .process = process->number,
        .pid = process->pid,
        .architecture = process->architecture,
        .initial_sp = process->image.initial_sp,
        .code_version = process->code_version,
        .modules = process->modules.modules,
        .switches_stacks = process->switches_stacks || process->modules.switches_stacks,
        .interpreter = is_vm ? vm_threads_prepare(thread) : *interpreter,
        .newest_script_state = process->newest_script_state,
    };
}
