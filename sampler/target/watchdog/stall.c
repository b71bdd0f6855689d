#include "sampler/target/watchdog/stall.h"

#include <glib.h>
#include <string.h>

#include "sampler/target/procfs/process.h"

#define RUNNABLE (-1)

/* A number that changes whenever the thread has run. */
static int64_t read_progress(pid_t tid)
{
    g_autofree char *status = procfs_read(tid, "status", NULL);
    if (status && strstr(status, "\nState:\tR"))
        return RUNNABLE;
    int64_t switches = status ? parse_status_number(status, "voluntary_ctxt_switches") : 0;
    if (switches > 0)
        return switches;
    /* procfs may hide the thread, and gVisor counts no switches. */
    clockid_t clock;
    return clock_getcpuclockid(tid, &clock) == 0 ? MAX(clock_read_ns(clock), 0) : 0;
}

int64_t stall_measure(struct stall *stall, pid_t tid)
{
    int64_t progress = read_progress(tid), now_ns = monotonic_ns();
    bool is_asleep = progress != RUNNABLE;
    bool stands = is_asleep && stall->is_asleep && progress == stall->progress;
    int64_t gained_ns = MIN(now_ns - stall->looked_ns, 3 * STALL_LOOK_NS);
    *stall = (struct stall){is_asleep, progress, now_ns, stands ? stall->length_ns + gained_ns : 0};
    return stall->length_ns;
}
