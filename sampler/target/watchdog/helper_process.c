#include "sampler/target/watchdog/helper_process.h"

#include <errno.h>
#include <glib.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/target/watchdog/wait_reason.h"

#ifndef FUSE_SUPER_MAGIC /* the headers have it from Linux 5.17 on */
#define FUSE_SUPER_MAGIC 0x65735546
#endif

enum {
    STACK_BYTES = 256 << 10
};

struct call {
    void (*function)(void *context);
    void *context;
};

/* It closes all descriptors, so that a hang keeps no pipe open and no recording locked. */
static int run_helper(void *pointer)
{
    const struct call *call = pointer;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
    wait_reason_set_helper(getpid());
    call->function(call->context);
    return 0;
}

/* As in posix_spawn, the caller is suspended, so the helper can use its thread-local storage. */
static bool call_in_helper(struct call *call)
{
    _Alignas(16) char stack[STACK_BYTES];
    pid_t helper = clone(run_helper, stack + sizeof stack,
                         CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS | CLONE_SIGHAND, call);
    wait_reason_set_helper(0);
    if (helper > 0)
        TEMP_FAILURE_RETRY(waitpid(helper, NULL, __WCLONE));
    return helper > 0;
}

void helper_process_call(bool is_needed, void (*function)(void *context), void *context)
{
    if (!is_needed || !call_in_helper(&(struct call){function, context}))
        function(context);
}

bool path_is_on_fuse(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == FUSE_SUPER_MAGIC;
}
