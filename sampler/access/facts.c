#include "sampler/access/facts.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sampler/access/probes.h"
#include "sampler/target/procfs/process.h"

static enum yama_scope read_yama_scope(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL))
        return YAMA_ABSENT;
    return atoi(text);
}

struct own_facts facts_about_self(void)
{
    g_autofree char *pid_in_procfs = g_file_read_link("/proc/self", NULL);
    struct own_facts own = {
        .pid = getpid(),
        .uid = getuid(),
        .gid = getgid(),
        .capabilities = privileges_held(),
        .ptrace_is_unobtainable = cap_get_bound(CAP_SYS_PTRACE) == 0,
        .procfs_is_foreign = !pid_in_procfs || atoi(pid_in_procfs) != getpid(),
        .yama_scope = read_yama_scope(),
    };
    own.filtered = !own.procfs_is_foreign && procfs_has_seccomp(own.pid);
    own.forbidden_call = probe_forbidden_call(own.filtered);
    return own;
}

static void read_credentials(const char *status, struct target_facts *target)
{
    char *uids = (char *)parse_status_value(status, "Uid") ?: "";
    char *gids = (char *)parse_status_value(status, "Gid") ?: "";
    for (unsigned kind = 0; kind < ID_KINDS; kind++) {
        target->uids[kind] = strtoul(uids, &uids, 10);
        target->gids[kind] = strtoul(gids, &gids, 10);
    }
    target->capabilities = parse_status_mask(status, "CapPrm");
}

/* The files in /proc of a process that is not dumpable belong to root, not to its effective
 * user. */
static bool looks_undumpable(pid_t tid, uid_t effective_uid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid != effective_uid;
}

/* Reading ns/user needs the very permission that may be missing, but anybody can read uid_map. */
static bool is_in_other_user_namespace(pid_t tid)
{
    g_autofree char *ours = procfs_read(getpid(), "uid_map", NULL);
    g_autofree char *theirs = procfs_read(tid, "uid_map", NULL);
    return ours && theirs && !g_str_equal(ours, theirs);
}

static bool may_open(pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 && close(descriptor) == 0;
}

static void ask_kernel(pid_t tid, struct target_facts *target)
{
    g_autofree char *executable = procfs_read_link(tid, "exe");
    target->may_inspect = executable != NULL;
    target->may_attach = probe_attach(tid);
    target->may_open_files =
        (may_open(tid, "syscall") || probe_lacks_task_file("syscall")) && may_open(tid, "exe");
    target->supported = procfs_architecture(tid) != NULL;
    target->unsupported_name = target->supported ? NULL : procfs_unsupported_architecture(tid);
}

/* A tracer that cannot be named has just exited, or is hidden. It counts only if it stays. */
static void find_tracer(pid_t tid, struct target_facts *target)
{
    for (unsigned tries = 0; tries < FACTS_MAX_TRIES; tries++) {
        pid_t thread = (pid_t)procfs_status_number(tid, "TracerPid");
        target->tracer_pid = MAX(thread, 0);
        if (thread <= 0)
            return;
        pid_t process = (pid_t)procfs_status_number(thread, "Tgid");
        struct task_stat stat;
        if (procfs_stat(process, &stat)) {
            target->tracer_pid = process;
            g_strlcpy(target->tracer_name, stat.name, sizeof target->tracer_name);
            return;
        }
        g_usleep(FACTS_RETRY_US);
    }
}

/* The kernel refuses an exiting thread that has released its memory much as it refuses an
 * undumpable one. So the last question is whether the thread still has its memory. */
static enum target_state examine(pid_t tid, struct target_facts *target)
{
    ask_kernel(tid, target);
    g_autofree char *status = procfs_read(tid, "status", NULL);
    read_credentials(status ?: "", target);
    target->undumpable = looks_undumpable(tid, target->uids[1]);
    target->in_other_user_namespace = is_in_other_user_namespace(tid);
    find_tracer(tid, target);
    return procfs_status_number(tid, "VmSize") >= 0 ? TARGET_LIVE : TARGET_EXITED;
}

struct target_facts facts_about_thread(pid_t tid)
{
    struct target_facts target = {.pid = tid};
    struct task_stat stat;
    if (!procfs_stat(tid, &stat)) {
        target.state = sched_getscheduler(tid) >= 0 ? TARGET_HIDDEN : TARGET_ABSENT;
        return target;
    }
    g_strlcpy(target.name, stat.name, sizeof target.name);
    target.parent_pid = stat.parent_pid;
    target.pid = (pid_t)MAX(procfs_status_number(tid, "Tgid"), 0) ?: tid;
    target.state = stat.kernel_thread ? TARGET_KERNEL_THREAD : examine(tid, &target);
    return target;
}

struct target_facts facts_about_process(const struct own_facts *own, pid_t pid)
{
    struct target_facts target = facts_about_thread(pid);
    pid_t tid = pid;
    for (unsigned tries = 0; target.state == TARGET_EXITED && tries < FACTS_MAX_TRIES; tries++) {
        tid = procfs_live_thread(pid);
        struct target_facts thread = facts_about_thread(tid ?: pid);
        if (thread.state == TARGET_LIVE)
            target = thread;
    }
    /* Yama lets this process attach to its own child, but the tracer is not that child's
     * ancestor. */
    if (target.may_attach && own->yama_scope == YAMA_DESCENDANTS)
        target.may_attach = probe_in_child(probe_attach, tid) == PROBE_PASSED;
    return target;
}
