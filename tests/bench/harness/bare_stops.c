#include "tests/bench/harness/bare_stops.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "failure.h"
#include "sampler/clock.h"

static bool stop_once(pid_t child)
{
    siginfo_t event;
    return ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0 &&
           ptrace(PTRACE_INTERRUPT, child, NULL, NULL) == 0 &&
           waitid(P_PID, child, &event, WSTOPPED | WEXITED | WNOWAIT) == 0 &&
           ptrace(PTRACE_DETACH, child, NULL, NULL) == 0;
}

void stop_barely_until_exit(pid_t child, int64_t interval_ns)
{
    int64_t slot_ns = monotonic_ns();
    do {
        struct timespec delay =
            time_until(slot_ns + (int64_t)(g_random_double() * (double)interval_ns));
        nanosleep(&delay, NULL);
        slot_ns += interval_ns;
    } while (stop_once(child));
}
