#include "sampler/doctor/facilities.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "sampler/access/preflight.h"
#include "sampler/access/probes.h"
#include "sampler/target/procfs/process.h"

static bool can_borrow_descriptor(pid_t unused G_GNUC_UNUSED)
{
    int process = (int)syscall(SYS_pidfd_open, getpid(), 0);
    int copy = (int)syscall(SYS_pidfd_getfd, process, process, 0);
    close(process);
    return close(copy) == 0;
}

static bool can_write_memory(pid_t unused G_GNUC_UNUSED)
{
    char byte = 0;
    return process_write_memory(getpid(), (uintptr_t)&byte, "", 1);
}

static bool can_create_timer(pid_t unused G_GNUC_UNUSED)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_NONE};
    return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_delete(timer) == 0;
}

static bool can_set_affinity(pid_t unused G_GNUC_UNUSED)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 &&
           sched_setaffinity(0, sizeof cores, &cores) == 0;
}

static bool can_get_robust_list(pid_t unused G_GNUC_UNUSED)
{
    return syscall(SYS_get_robust_list, 0, &(void *){0}, &(size_t){0}) == 0;
}

static const struct call {
    const char *name;
    bool (*probe)(pid_t);
    enum verdict verdict;
    const char *loss;
} calls[] = {
    {"timer_create", can_create_timer, VERDICT_FATAL, "no thread can be stopped"},
    {"sched_setaffinity", can_set_affinity, VERDICT_LIMITED,
     "threads are stopped from another core, which overrates short system calls"},
    {"process_vm_writev", can_write_memory, VERDICT_LIMITED,
     "a transfer that a stop cuts short may stay short"},
    {"pidfd_getfd", can_borrow_descriptor, VERDICT_LIMITED,
     "after a stop, MSG_WAITALL and batches of messages may come back short, and a socket's "
     "timeout may run twice"},
    {"get_robust_list", can_get_robust_list, VERDICT_LIMITED,
     "the top of a thread's stack is guessed, so a deep one may be cut"},
};

static const struct file {
    const char *name, *option, *loss;
} files[] = {
    {"syscall", "HAVE_ARCH_TRACEHOOK", "sleeping threads have times but no stacks"},
    {"children", "PROC_CHILDREN", "child processes are not followed"},
    {"pagemap", "PROC_PAGE_MONITOR",
     "the copy of a stack may wait for the target's userfaultfd, with the thread held"},
    {"wchan", "KALLSYMS", "the kernel function that a thread sleeps in has no name"},
};

static bool check_call(GArray *findings, const struct own_facts *own, const struct call *call)
{
    enum probe_outcome outcome = probe_in_child(call->probe, 0);
    const char *remedy =
        own->filtered ? "allow it in the seccomp profile, if that forbids it" : NULL;
    if (outcome == PROBE_KILLED)
        findings_add(findings, "system calls", VERDICT_FATAL, "allow it in the seccomp profile",
                     "%s kills its caller: the tracer would die when it first needs it",
                     call->name);
    else if (outcome == PROBE_FAILED)
        findings_add(findings, "system calls", call->verdict, remedy, "%s fails: %s", call->name,
                     call->loss);
    return outcome == PROBE_PASSED;
}

static bool check_file(GArray *findings, const struct file *file)
{
    if (!probe_lacks_task_file(file->name))
        return true;
    g_autofree char *remedy = g_strconcat("use a Linux kernel with CONFIG_", file->option, NULL);
    findings_add(findings, "/proc", VERDICT_LIMITED, remedy, "no /proc/TID/%s: %s", file->name,
                 file->loss);
    return false;
}

static bool check_kernel_stacks(GArray *findings, const struct own_facts *own)
{
    const char *obstacle = preflight_kernel_stack_problem(own);
    if (obstacle)
        findings_add(findings, "kernel stack", VERDICT_LIMITED, obstacle,
                     "cannot be read: no --kernel, and with no look before a stop, threads that "
                     "stream data get fewer samples");
    return !obstacle;
}

/* The first entry is the program's own file. */
static bool can_open_mapped_file(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/map_files", 0, NULL);
    const char *name = folder ? g_dir_read_name(folder) : NULL;
    g_autofree char *path = g_strconcat("/proc/self/map_files/", name, NULL);
    return name && close(open(path, O_PATH | O_CLOEXEC)) == 0;
}

static bool check_mapped_files(GArray *findings)
{
    privileges_raise();
    bool works = can_open_mapped_file();
    privileges_lower();
    if (!works)
        findings_add(findings, "map_files", VERDICT_LIMITED,
                     "run as root outside a container, or grant CAP_CHECKPOINT_RESTORE",
                     "cannot be opened: a deleted library may lack names");
    return works;
}

static void list_if(bool works, GString *list, const char *name)
{
    if (works)
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
}

void facilities_check(GArray *findings, const struct own_facts *own)
{
    g_autoptr(GString) working = g_string_new(NULL);
    for (size_t index = 0; index < G_N_ELEMENTS(calls); index++)
        list_if(check_call(findings, own, &calls[index]), working, calls[index].name);
    for (size_t index = 0; index < G_N_ELEMENTS(files); index++)
        list_if(check_file(findings, &files[index]), working, files[index].name);
    list_if(check_kernel_stacks(findings, own), working, "stack");
    list_if(check_mapped_files(findings), working, "map_files");
    if (working->len)
        findings_add(findings, "facilities", VERDICT_GOOD, NULL, "%s", working->str);
}

bool doctor_can_read_sleepers(void)
{
    return !probe_lacks_task_file("syscall");
}
