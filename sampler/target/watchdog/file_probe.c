#include "file_probe.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "sampler/target/watchdog/hang_detector.h"

void file_probe_touch(const char *path, const char *title)
{
    wait_reason_set_file(title);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return;
    ssize_t bytes G_GNUC_UNUSED = read(descriptor, &(char){0}, 1);
    close(descriptor);
}

/* A signal that comes while the child makes progress stays pending, and has its usual effect
 * later. */
static bool await_exit(pid_t child, int exit_pipe, const struct wait_reason *reason,
                       const sigset_t *ending, int64_t timeout_ns, GError **error)
{
    struct pollfd source = {.fd = exit_pipe, .events = POLLIN};
    for (struct hang_detector detector = {0};
         poll(&source, 1, HANG_CHECK_INTERVAL_NS / NS_PER_MS) <= 0;) {
        int64_t stalled_ns = hang_detector_check(&detector, child);
        bool interrupted = stalled_ns > 0 && sigtimedwait(ending, NULL, &(struct timespec){0}) > 0;
        if (!interrupted && stalled_ns < timeout_ns)
            continue;
        g_autofree char *obstacle = hang_describe(reason, child);
        g_set_error(error, FAILURE_DOMAIN, interrupted ? EINTR : 0,
                    "gave up after %.1f s of waiting for %s", (double)stalled_ns / 1e9, obstacle);
        kill(child, SIGKILL);
        return false;
    }
    waitpid(child, NULL, 0);
    return true;
}

bool file_probe(void (*touch)(const void *context), const void *context, int64_t timeout_ns,
                GError **error)
{
    int exit_pipe[2];
    if (pipe2(exit_pipe, O_CLOEXEC) != 0)
        return true;
    sigset_t ending, original;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, &original);
    struct wait_reason *reason = wait_reason_create();
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(exit_pipe[1], STDIN_FILENO);
        closefrom(STDIN_FILENO + 1);
        wait_reason_adopt(reason);
        touch(context);
        _exit(0);
    }
    close(exit_pipe[1]);
    bool answered =
        child < 0 || await_exit(child, exit_pipe[0], reason, &ending, timeout_ns, error);
    close(exit_pipe[0]);
    wait_reason_destroy(reason);
    sigprocmask(SIG_SETMASK, &original, NULL);
    return answered;
}
