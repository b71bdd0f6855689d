#include "sampler/tracer/restraint.h"

#include <linux/capability.h>
#include <string.h>

#include "privileges.h"
#include "sampler/clock.h"
#include "sampler/procfs/process.h"
#include "sampler/tracer/isolation.h"
#include "sampler/tracer/survey.h"

#define TRANSFER_MEMORY_NS (2 * NS_PER_S)
/* Wrappers and scripts that end in exec are done with less CPU time than this. */
#define WRAPPER_CPU_NS (5 * NS_PER_MS)
#define FORK_AGE_NS (100 * NS_PER_MS)
/* A sanitizer reserves terabytes. Few others do, and they only cost a look at their mappings. */
#define SANITIZER_VIRTUAL_BYTES (UINT64_C(1) << 40)

enum {
    TRANSFER_INTERVALS = 10
};

void restraint_init(struct restraint *restraint, const struct sampler_options *options,
                    struct outbox *outbox)
{
    bool privileged = privileges_held() & CAPABILITY_BIT(CAP_SYS_PTRACE);
    *restraint =
        (struct restraint){options->interval_ns, privileged, options->spare_main_thread, outbox};
}

/* Finishing a transfer is the one time that the tracer's death could hurt, so it is kept rare. */
static bool is_resting_from_transfers(const struct restraint *restraint,
                                      const struct thread *thread)
{
    return thread->transfer_seen_ns &&
           thread->disturbed_ns - thread->transfer_seen_ns < TRANSFER_MEMORY_NS &&
           thread->surveyed_ns - thread->disturbed_ns < TRANSFER_INTERVALS * restraint->interval_ns;
}

/* An exec that begins under an unprivileged tracer loses set-uid and file capabilities. And under
 * any tracer a debugger's child would fail to ask for PTRACE_TRACEME. */
static bool may_be_about_to_exec(const struct restraint *restraint, const struct thread *thread)
{
    const struct process *process = thread->process;
    if (!process->exec_seen || thread->task.tid != process->pid)
        return false;
    bool has_hardly_run = thread->clock.cpu_ns - process->exec_cpu_ns < WRAPPER_CPU_NS;
    if (restraint->privileged)
        return process->is_fork && has_hardly_run;
    return has_hardly_run ||
           (process->is_fork && thread->surveyed_ns - process->found_ns < FORK_AGE_NS);
}

/* AddressSanitizer's shadow memory always starts at the same address. */
static bool has_sanitizer(const struct thread *thread)
{
    struct process *process = thread->process;
    if (process->sanitizer == SANITIZER_UNKNOWN &&
        process->virtual_bytes >= SANITIZER_VIRTUAL_BYTES) {
        g_autofree char *maps = procfs_read(thread->task.tid, "maps", NULL);
        bool present = maps && (strstr(maps, "7fff7000-8fff7000") || strstr(maps, "/liblsan"));
        process->sanitizer = present ? SANITIZER_PRESENT : SANITIZER_ABSENT;
    }
    return process->sanitizer == SANITIZER_PRESENT;
}

/* LeakSanitizer clones a helper that sends no signal at its exit, and that attaches to every
 * thread. It fails if another tracer has one. */
static bool is_checking_leaks(const struct process *process)
{
    for (unsigned index = 0; index < process->threads->len; index++) {
        const struct thread *thread = process->threads->pdata[index];
        g_autoptr(GArray) children = procfs_children(process->pid, thread->task.tid);
        struct task_stat stat;
        for (unsigned child = 0; child < children->len; child++)
            if (procfs_stat(g_array_index(children, pid_t, child), &stat) && stat.exit_signal == 0)
                return true;
    }
    return false;
}

/* It has been put on a core once more than it has been taken off. */
static bool is_on_core(const struct thread *thread)
{
    g_autofree char *status = procfs_read(thread->task.tid, "status", NULL);
    return !status || !thread->clock.arrivals ||
           (int64_t)thread->clock.arrivals >
               parse_status_number(status, "voluntary_ctxt_switches") +
                   parse_status_number(status, "nonvoluntary_ctxt_switches");
}

static const char *reason_to_spare(const struct restraint *restraint, struct thread *thread,
                                   bool alone)
{
    const struct process *process = thread->process;
    if (restraint->spare_main_thread && thread->task.tid == process->pid &&
        process->threads->len > 1)
        return "it is the main thread";
    /* Two that stopped each other at once would both stay so. */
    if (!process->is_target && g_str_equal(thread->name, TRACER_NAME))
        return "it is another stopframe's tracer";
    if (is_resting_from_transfers(restraint, thread))
        return "it makes large transfers";
    /* One that waits for a core would stay seized until it gets one, and the check may begin. */
    if (has_sanitizer(thread) && !alone && !is_on_core(thread))
        return "its leak check may begin before it could stop";
    if (!may_be_about_to_exec(restraint, thread))
        return NULL;
    thread_skip_time(thread);
    return "it has just started, and may exec a set-uid program";
}

static bool spare(struct outbox *outbox, struct thread *thread, const char *reason)
{
    if (reason && reason != thread->spared_for)
        outbox_log(outbox, "thread %d: spared stops, as %s", thread->task.tid, reason);
    thread->spared_for = reason ?: thread->spared_for;
    return reason != NULL;
}

void restraint_apply(const struct restraint *restraint, struct roster *roster, GPtrArray *runners)
{
    bool alone = runners->len == 1;
    for (unsigned index = runners->len; index-- > 0;) {
        struct thread *thread = runners->pdata[index];
        if (!spare(restraint->outbox, thread, reason_to_spare(restraint, thread, alone)))
            continue;
        g_ptr_array_remove_index_fast(runners, index);
        if (thread->state == THREAD_SLEEPING && !thread->needs_registers)
            survey_thread(roster, thread, STOP_RUNNING);
    }
}

bool restraint_forbids_now(struct outbox *outbox, struct thread *thread)
{
    return has_sanitizer(thread) && is_checking_leaks(thread->process) &&
           spare(outbox, thread, "its leak check needs ptrace");
}
