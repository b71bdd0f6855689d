#include "sampler/tracer/roster.h"

#include <sched.h>

#include "sampler/clock.h"
#include "sampler/procfs/process.h"
#include "sampler/tracer/locks.h"
#include "sampler/tracer/walk.h"

/* The most that a thread's clock can have been behind when it was last read. */
#define CLOCK_LAG_NS (20 * NS_PER_MS)

struct discovery {
    struct roster *roster;
    struct process *process;
};

void roster_init(struct roster *roster, struct outbox *outbox)
{
    *roster = (struct roster){
        .outbox = outbox,
        .processes = g_ptr_array_new(),
        .threads = g_hash_table_new(NULL, NULL),
    };
}

struct thread *roster_find_thread(const struct roster *roster, pid_t tid)
{
    return g_hash_table_lookup(roster->threads, GINT_TO_POINTER(tid));
}

struct process *roster_find_process(const struct roster *roster, pid_t pid)
{
    for (unsigned index = 0; index < roster->processes->len; index++) {
        struct process *process = roster->processes->pdata[index];
        if (process->pid == pid)
            return process;
    }
    return NULL;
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
    process->architecture = procfs_architecture(tid);
    g_clear_pointer(&process->walk, walk_space_destroy);
    cpu_set_t cores;
    g_autofree char *command = procfs_command_line(tid);
    struct record_process record = {
        .process = process->number,
        .pid = process->pid,
        .architecture = process->architecture ? process->architecture->id : ARCHITECTURE_UNKNOWN,
        .cores = sched_getaffinity(tid, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 0,
        .name = stat->name,
        .command = command,
    };
    outbox_add_record(roster->outbox, &(struct record){RECORD_PROCESS, .process = record});
    struct program program = {process->number, process->pid, process->architecture,
                              stat->image.initial_sp};
    outbox_add(roster->outbox, MESSAGE_PROGRAM, &program, sizeof program);
}

void roster_add_process(struct roster *roster, pid_t pid, bool newborn)
{
    if (roster_find_process(roster, pid))
        return;
    struct process added = {
        .number = roster->processes->len + 1,
        .pid = pid,
        .exec_seen = newborn,
        .counts_from_birth = newborn,
        .exit_status = -1,
    };
    struct task_stat stat;
    if (!task_directory_open(&added.directory, pid) || !procfs_stat(pid, &stat) ||
        clock_getcpuclockid(pid, &added.cpu_clock) != 0) {
        task_directory_close(&added.directory);
        return;
    }
    added.reported_cpu_ns = newborn ? 0 : clock_read_ns(added.cpu_clock);
    added.threads = g_ptr_array_new();
    added.threads_by_own_id = procfs_nested_id(pid) ? g_hash_table_new(NULL, NULL) : NULL;
    struct process *process = g_memdup2(&added, sizeof added);
    g_ptr_array_add(roster->processes, process);
    pid_t tid = procfs_live_thread(pid) ?: pid;
    struct task_stat live;
    if (procfs_stat(tid, &live))
        stat.image = live.image;
    roster->live_processes++;
    announce_program(roster, process, tid, &stat);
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
        added.reported_at_ns = monotonic_ns();
    }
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
    process->counts_from_birth = process->listed = true;
}

void roster_update(struct roster *roster, struct thread *thread, const struct task_stat *stat)
{
    struct process *process = thread->process;
    process->virtual_bytes = stat->virtual_bytes;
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
    thread->thread_pointer = 0;
    g_clear_pointer(&thread->walk, walk_thread_destroy);
    announce_program(roster, process, thread->task.tid, stat);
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
}

void thread_skip_time(struct thread *thread)
{
    thread_take_time(thread, &(struct record_sample){0});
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
    struct record record = {RECORD_THREAD_END, .thread_end = {thread->number, rest.cpu_us}};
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

static void report_process_cpu(struct roster *roster, struct process *process)
{
    /* The clock goes by the pid, so it is believed only if the process outlived the reading. */
    int64_t gain_us = (clock_read_ns(process->cpu_clock) - process->reported_cpu_ns) / NS_PER_US;
    if (gain_us <= 0 || task_directory_count(&process->directory) == 0)
        return;
    process->reported_cpu_ns += gain_us * NS_PER_US;
    outbox_add_record(roster->outbox, &(struct record){RECORD_PROCESS_CPU,
                                                       .process_cpu = {process->number, gain_us}});
}

void roster_end_process(struct roster *roster, struct process *process)
{
    if (process->ended)
        return;
    for (unsigned index = 0; index < process->threads->len; index++)
        roster_end_thread(roster, process->threads->pdata[index]);
    report_process_cpu(roster, process);
    process->ended = true;
    roster->live_processes--;
    outbox_add_record(roster->outbox,
                      &(struct record){RECORD_PROCESS_END, .process_end = {process->number}});
}

static bool looks_exited(const struct process *process)
{
    struct task leader;
    struct task_stat stat;
    task_init(&leader, &process->directory, process->pid);
    bool exited = !task_read_stat(&leader, &stat) || (task_has_exited(&stat) && stat.threads <= 1);
    task_deinit(&leader);
    return exited;
}

void roster_account(struct roster *roster)
{
    for (unsigned index = 0; index < roster->processes->len; index++) {
        struct process *process = roster->processes->pdata[index];
        if (process->ended)
            continue;
        report_process_cpu(roster, process);
        /* One look can catch the old main thread just as exec replaces it. */
        bool suspected = looks_exited(process);
        if (suspected && looks_exited(process))
            roster_end_process(roster, process);
    }
}

void roster_close(struct roster *roster)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, roster->threads);
    for (void *thread; g_hash_table_iter_next(&threads, NULL, &thread);)
        report_thread_end(roster, thread);
    for (unsigned index = 0; index < roster->processes->len; index++) {
        struct process *process = roster->processes->pdata[index];
        if (!process->ended)
            report_process_cpu(roster, process);
    }
}

void roster_sweep(struct process *process)
{
    for (unsigned index = process->threads->len; index-- > 0;) {
        struct thread *thread = process->threads->pdata[index];
        if (!thread->ended)
            continue;
        g_ptr_array_remove_index_fast(process->threads, index);
        g_clear_pointer(&thread->walk, walk_thread_destroy);
        task_deinit(&thread->task);
        g_free(thread);
    }
}
