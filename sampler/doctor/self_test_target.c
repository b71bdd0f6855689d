#include "sampler/doctor/self_test_target.h"

#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "lib/base/resources.h"

G_GNUC_NORETURN static int work_forever(const void *key G_GNUC_UNUSED,
                                        const void *element G_GNUC_UNUSED)
{
    for (volatile unsigned rounds = 0;; rounds++)
        continue;
}

G_GNUC_NORETURN static int sleep_forever(const void *key G_GNUC_UNUSED,
                                         const void *element G_GNUC_UNUSED)
{
    for (;;)
        pause();
}

static void *call_through_libc(void *callback)
{
    return lfind("", "", &(size_t){1}, 1, (comparison_fn_t)callback);
}

G_GNUC_NORETURN static void run_child(pid_t parent, int ready)
{
    privileges_limit(ROLE_UNPRIVILEGED);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 1);
    /* Yama extends this to the parent's descendants, of which the tracer is one. */
    prctl(PR_SET_PTRACER, parent);
    pthread_t sleeper;
    int cause =
        resources_start_errno(pthread_create(&sleeper, NULL, call_through_libc, sleep_forever));
    if (getppid() == parent && write(ready, &cause, sizeof cause) == sizeof cause && !cause)
        call_through_libc(work_forever);
    _exit(1);
}

pid_t self_test_target_start(GError **error)
{
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot start a child to sample");
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        run_child(parent, ready[1]);
    int cause = pid < 0 ? errno : ESRCH;
    close(ready[1]);
    bool started = read(ready[0], &cause, sizeof cause) == sizeof cause && !cause;
    close(ready[0]);
    if (started)
        return pid;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return fail(error, "cannot start a child to sample: %s", resources_start_failure(cause));
}

void self_test_target_end(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}
