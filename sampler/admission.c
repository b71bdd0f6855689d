/* Decides beforehand whether a target can be sampled, and if not, why. */
#include "sampler.h"

#include <string.h>
#include <unistd.h>

#include "sampler/procfs/process.h"

static bool check_command(const char *name, GError **error)
{
    g_autofree char *found = g_find_program_in_path(name);
    if (found)
        return true;
    if (strchr(name, '/')) {
        errno = access(name, F_OK) == 0 ? EACCES : errno;
        return fail_errno(error, "cannot run %s", name);
    }
    bool is_here = g_file_test(name, G_FILE_TEST_IS_REGULAR);
    g_autofree char *hint = g_strdup_printf(is_here ? "; for the file here, write ./%s" : "", name);
    g_set_error(error, FAILURE_DOMAIN, ENOENT, "cannot run %s: not found in PATH%s", name, hint);
    return false;
}

static bool check_process(pid_t pid, GError **error)
{
    struct task_stat stat;
    if (!procfs_stat(pid, &stat))
        return fail(error, "there is no such process");
    if (pid == getpid())
        return fail(error, "it is this stopframe itself");
    if (stat.kernel_thread)
        return fail(error, "%s is a kernel thread, which has no stack in user space", stat.name);
    pid_t tid = procfs_live_thread(pid);
    if (!tid)
        return fail(error, "it is a zombie: it has exited, and its parent has not collected it");
    g_autofree char *call = procfs_read(tid, "syscall", NULL);
    if (!call)
        return fail(error, "permission denied");
    if (!procfs_architecture(tid))
        return fail(error, "it is not an x86-64 program");
    return true;
}

bool sampler_check(struct sampler_options *options, GError **error)
{
    if (options->command)
        return check_command(options->command[0], error);
    for (pid_t *pid = options->pids; pid < options->pids + options->pid_count; pid++) {
        int64_t group = procfs_status_number(*pid, "Tgid");
        *pid = group > 0 ? (pid_t)group : *pid;
        if (!check_process(*pid, error)) {
            g_prefix_error(error, "cannot attach to process %d: ", *pid);
            return false;
        }
    }
    return true;
}
