/* Built with AddressSanitizer, whose leak check at exit attaches to every thread with ptrace.
 * With an argument, it first has a helper like the check's own: at the end of input, that attaches
 * again and again, and must never be refused. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tests/targets/target.h"

enum {
    ATTACHES = 2000,
    HELPER_STACK_BYTES = 1 << 20,
};

static int attach_repeatedly(void *unused __attribute__((unused)))
{
    pid_t parent = getppid();
    await_end_of_input();
    for (int round = 0; round < ATTACHES; round++) {
        if (ptrace(PTRACE_SEIZE, parent, 0, 0) || ptrace(PTRACE_INTERRUPT, parent, 0, 0) ||
            waitpid(parent, NULL, __WALL) != parent || ptrace(PTRACE_DETACH, parent, 0, 0))
            return 1;
        spin(20000);
    }
    return 0;
}

static void work_beside_helper(void)
{
    static char stack[HELPER_STACK_BYTES];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t helper = clone(attach_repeatedly, stack + sizeof stack, CLONE_UNTRACED, NULL);
    CHECK(helper > 0);
    say("ready");
    int status;
    while (waitpid(helper, &status, __WALL | WNOHANG) == 0)
        spin(20000);
    CHECK(status == 0);
    _exit(0);
}

int main(int argc, char **argv __attribute__((unused)))
{
    if (argc > 1)
        work_beside_helper();
    /* Only the stack refers to this, so a check that missed the thread would call it a leak. */
    void *volatile kept = malloc(1);
    burn(2000);
    exit(kept == NULL);
}
