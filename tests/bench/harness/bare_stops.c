#include "tests/bench/harness/bare_stops.h"

#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "tests/support/testing.h"

static bool stop_once(pid_t tid)
{
    struct user_regs_struct registers;
    return ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0 &&
           ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 && waitpid(tid, NULL, __WALL) == tid &&
           ptrace(PTRACE_GETREGS, tid, NULL, &registers) == 0 &&
           ptrace(PTRACE_DETACH, tid, NULL, NULL) == 0;
}

static void sleep_until(int64_t time_ns)
{
    struct timespec delay = time_until(time_ns);
    nanosleep(&delay, NULL);
}

void stop_barely(pid_t tid, int64_t interval_ns, unsigned count)
{
    int64_t slot_ns = monotonic_ns();
    for (; count > 0; count--, slot_ns += interval_ns) {
        sleep_until(slot_ns + (int64_t)(g_random_double() * (double)interval_ns));
        if (!stop_once(tid))
            fail_test("cannot stop %d: %s\n", tid, g_strerror(errno));
    }
    sleep_until(slot_ns);
}
