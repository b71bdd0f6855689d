#include "sampler/target/watchdog/hang_detector.h"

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

int64_t hang_detector_check(struct hang_detector *detector, pid_t tid)
{
    int64_t progress = read_progress(tid), now_ns = monotonic_ns();
    bool is_asleep = progress != RUNNABLE;
    bool is_stuck = is_asleep && detector->is_asleep && progress == detector->progress;
    int64_t elapsed_ns = MIN(now_ns - detector->checked_ns, 3 * HANG_CHECK_INTERVAL_NS);
    *detector = (struct hang_detector){is_asleep, progress, now_ns,
                                       is_stuck ? detector->length_ns + elapsed_ns : 0};
    return detector->length_ns;
}

char *hang_describe(const struct wait_reason *reason, pid_t tid)
{
    char *text = wait_reason_text(reason);
    if (text)
        return text;
    g_autofree char *function = procfs_read(wait_reason_waiter(reason, tid), "wchan", NULL);
    return function && strlen(function) > strlen("0")
               ? g_strdup_printf("the kernel, in %s", function)
               : g_strdup("the kernel");
}
