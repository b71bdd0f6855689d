#include "sampler/tracer/restraint.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

#include "privileges.h"
#include "sampler/clock.h"
#include "sampler/procfs/process.h"

#define TRANSFER_MEMORY_NS (2 * NS_PER_S)
/* Wrappers and scripts that end in exec are done with less CPU time than this. */
#define WRAPPER_CPU_NS (5 * NS_PER_MS)
/* A sanitizer reserves terabytes. Few others do, and they only cost a look at their children. */
#define SANITIZER_VIRTUAL_BYTES (UINT64_C(1) << 40)

enum {
    TRANSFER_INTERVALS = 10
};

void restraint_init(struct restraint *restraint, int64_t interval_ns, struct outbox *outbox)
{
    bool privileged = privileges_held() & CAPABILITY_BIT(CAP_SYS_PTRACE);
    *restraint = (struct restraint){interval_ns, privileged, outbox};
}

/* Finishing a transfer is the one time that the tracer's death could hurt, so it is kept rare. */
static bool is_resting_from_transfers(const struct restraint *restraint,
                                      const struct thread *thread)
{
    return thread->transfer_seen_ns &&
           thread->disturbed_ns - thread->transfer_seen_ns < TRANSFER_MEMORY_NS &&
           thread->surveyed_ns - thread->disturbed_ns < TRANSFER_INTERVALS * restraint->interval_ns;
}

/* An exec that begins under an unprivileged tracer loses set-uid and file capabilities. */
static bool may_be_about_to_exec(const struct restraint *restraint, const struct thread *thread)
{
    const struct process *process = thread->process;
    return !restraint->privileged && process->exec_seen && thread->task.tid == process->pid &&
           thread->clock.cpu_ns - process->exec_cpu_ns < WRAPPER_CPU_NS;
}

/* LeakSanitizer clones a helper that sends no signal at its exit, and that attaches to every
 * thread. It fails if another tracer has one. The thread that cloned it spins meanwhile. */
static bool has_leak_checker(const struct thread *thread)
{
    if (thread->process->virtual_bytes < SANITIZER_VIRTUAL_BYTES)
        return false;
    g_autofree char *name = g_strdup_printf("task/%d/children", thread->task.tid);
    g_autofree char *children = procfs_read(thread->task.tid, name, NULL);
    for (char *rest = children, *child; (child = strsep(&rest, " ")) && *child;) {
        struct task_stat stat;
        if (procfs_stat(atoi(child), &stat) && stat.exit_signal == 0)
            return true;
    }
    return false;
}

static const char *reason_to_spare(const struct restraint *restraint, struct thread *thread,
                                   const struct process *checking_leaks)
{
    if (thread->process == checking_leaks)
        return "its leak check needs ptrace";
    if (is_resting_from_transfers(restraint, thread))
        return "it makes large transfers";
    if (!may_be_about_to_exec(restraint, thread))
        return NULL;
    thread_skip_time(thread);
    return "it has just started, and may exec a set-uid program";
}

void restraint_apply(const struct restraint *restraint, GPtrArray *runners)
{
    struct thread **threads = (struct thread **)runners->pdata;
    const struct process *checking_leaks = NULL;
    for (unsigned index = 0; index < runners->len; index++)
        if (has_leak_checker(threads[index]))
            checking_leaks = threads[index]->process;
    unsigned kept = 0;
    for (unsigned index = 0; index < runners->len; index++) {
        struct thread *thread = threads[index];
        const char *reason = reason_to_spare(restraint, thread, checking_leaks);
        if (!reason)
            threads[kept++] = thread;
        else if (reason != thread->spared_for)
            outbox_log(restraint->outbox, "thread %d: spared stops, as %s", thread->task.tid,
                       reason);
        thread->spared_for = reason ?: thread->spared_for;
    }
    g_ptr_array_set_size(runners, (int)kept);
}
