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
    bool is_stuck = is_asleep && stall->is_asleep && progress == stall->progress;
    int64_t elapsed_ns = MIN(now_ns - stall->checked_ns, 3 * STALL_LOOK_NS);
    *stall =
        (struct stall){is_asleep, progress, now_ns, is_stuck ? stall->length_ns + elapsed_ns : 0};
    return stall->length_ns;
}

char *wait_note_describe(const struct wait_note *note, pid_t tid)
{
    char *text = wait_note_text(note);
    if (text)
        return text;
    g_autofree char *function = procfs_read(wait_note_waiter(note, tid), "wchan", NULL);
    return function && strlen(function) > strlen("0")
               ? g_strdup_printf("the kernel, in %s", function)
               : g_strdup("the kernel");
}
