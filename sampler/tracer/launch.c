#include "sampler/tracer/launch.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "sampler/target/watchdog/wait_reason.h"

/* Not posix_spawn: glibc's leaves its two internal signals ignored in the child. */
G_GNUC_NORETURN static void become_command(const struct sampler_options *options,
                                           const struct sigaction *child_action, int report)
{
    sigaction(SIGCHLD, child_action, NULL);
    sigprocmask(SIG_SETMASK, &options->command_mask, NULL);
    privileges_prepare_exec();
    execvp(options->command[0], options->command);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) != sizeof cause);
}

pid_t launch_command(const struct sampler_options *options, const struct sigaction *child_action)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return 0;
    pid_t pid = fork();
    if (pid == 0)
        become_command(options, child_action, report[1]);
    int cause = pid < 0 ? errno : 0;
    close(report[1]);
    wait_reason_set_file(options->command[0]);
    if (read(report[0], &cause, sizeof cause) > 0)
        waitpid(pid, NULL, 0);
    close(report[0]);
    errno = cause;
    return cause ? 0 : pid;
}
