#include "tests/bench/harness/processes.h"

#include <sched.h>
#include <sys/wait.h>

int allowed_core(unsigned index)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return -1;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && index-- == 0)
            return core;
    return -1;
}

void pin_to_core(int core)
{
    cpu_set_t cores = {0};
    CPU_SET(core, &cores);
    if (sched_setaffinity(0, sizeof cores, &cores) != 0)
        fail_test("cannot move to core %d: %s\n", core, g_strerror(errno));
}

struct child *await_success(struct child *child)
{
    siginfo_t event;
    waitid(P_PID, child->pid, &event, WEXITED | WNOWAIT);
    return child_expect(child, 0);
}
