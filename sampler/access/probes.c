#include "sampler/access/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/target/memory.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/trace.h"

/* The answer comes through a pipe, since SIGCHLD may be ignored. If no child can be started, the
 * probe passes: the start of the tracer will fail too, and say why. */
enum probe_outcome probe_in_child(bool (*probe)(pid_t), pid_t tid)
{
    int answer[2];
    if (pipe2(answer, O_CLOEXEC) != 0)
        return PROBE_PASSED;
    pid_t child = fork();
    char outcome = PROBE_PASSED;
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* a filter that kills it must leave no core file */
        outcome = probe(tid) ? PROBE_PASSED : PROBE_FAILED;
        _exit(write(answer[1], &outcome, 1) != 1);
    }
    close(answer[1]);
    if (child > 0 && TEMP_FAILURE_RETRY(read(answer[0], &outcome, 1)) != 1)
        outcome = PROBE_KILLED;
    close(answer[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return outcome;
}

/* No thread has the id 0, so a call that reaches the kernel finds none. */
static bool can_call_ptrace(pid_t unused G_GNUC_UNUSED)
{
    return trace_seize(0, false) == SEIZE_GONE;
}

static bool can_read_memory(pid_t unused G_GNUC_UNUSED)
{
    char original = 0, copy;
    return memory_read_exactly(live_memory(getpid()), (uintptr_t)&original, &copy, 1);
}

const char *probe_forbidden_call(bool filtered)
{
    if (filtered && probe_in_child(can_call_ptrace, 0) != PROBE_PASSED)
        return "ptrace";
    bool can_read =
        filtered ? probe_in_child(can_read_memory, 0) == PROBE_PASSED : can_read_memory(0);
    return can_read ? NULL : "process_vm_readv";
}

/* process_vm_readv makes the same check as ptrace, before it looks at the address. */
bool probe_attach(pid_t tid)
{
    return process_read_memory(tid, 0, &(char){0}, 1) == 1 || errno == EFAULT;
}

bool probe_lacks_task_file(const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d", getpid());
    int task = open(path, O_PATH | O_CLOEXEC);
    int descriptor = openat(task, name, O_RDONLY | O_CLOEXEC);
    bool lacks = descriptor < 0 && errno == ENOENT;
    close(descriptor);
    close(task);
    return lacks;
}
