#include "sampler/tracer/trace.h"

#include <elf.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/clock.h"

/* TRACESYSGOOD: else a system-call stop left behind by a dead tracer becomes a fatal SIGTRAP.
 * TRACEEXIT: a main thread that exits while seized could otherwise never be detached. */
static const long SEIZE_OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT;
static const int CALL_STOP_SIGNAL = SIGTRAP | 0x80;
static const int SIGNAL_STATUS_BASE = 128;

/* PTRACE_SEIZE waits for an exec in the target, and exec waits for the tracer to release the
 * threads that it kills. So SIGCHLD must get the tracer out of a seize, and since the kernel
 * restarts that call whatever the flags say, the handler has to jump. */
static sigjmp_buf seize_escape;

static void escape_seize(int signal G_GNUC_UNUSED)
{
    siglongjmp(seize_escape, 1);
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

void trace_init(struct sigaction *previous)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = escape_seize}, previous);
}

void trace_start_watchdog(void)
{
    const struct timespec period = {.tv_nsec = 250 * NS_PER_MS};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD},
                     &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

enum seize_result trace_seize(pid_t tid)
{
    /* The jump leaves SIGCHLD blocked, as it is in the handler. It may follow a success. */
    if (sigsetjmp(seize_escape, false)) {
        if (!trace_interrupt(tid))
            return SEIZE_POSTPONED;
        raise(SIGCHLD); /* its event is still there, and the next seize must not wait on it */
        return SEIZE_DONE;
    }
    sigset_t set = child_signal();
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    int failure = ptrace(PTRACE_SEIZE, tid, 0, SEIZE_OPTIONS) == 0 ? 0 : errno;
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (!failure)
        return SEIZE_DONE;
    return failure == ESRCH ? SEIZE_GONE : SEIZE_REFUSED;
}

bool trace_interrupt(pid_t tid)
{
    return ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
}

static struct trace_event name_event(const siginfo_t *report)
{
    struct trace_event event = {.tid = report->si_pid};
    int signal = report->si_status & 0xff, cause = report->si_status >> 8;
    if (report->si_code != CLD_TRAPPED) {
        event.type = EVENT_EXITED;
        event.exit_status = signal + (report->si_code == CLD_EXITED ? 0 : SIGNAL_STATUS_BASE);
    } else if (cause == PTRACE_EVENT_STOP) {
        event.type = signal == SIGTRAP ? EVENT_INTERRUPTED : EVENT_JOB_STOP;
    } else if (cause == PTRACE_EVENT_EXIT) {
        event.type = EVENT_EXITING;
    } else if (signal == CALL_STOP_SIGNAL) {
        event.type = EVENT_CALL;
    } else {
        event.type = EVENT_SIGNAL;
        event.signal = signal;
    }
    return event;
}

bool trace_peek_event(struct trace_event *event)
{
    /* A tracee's stops are reported without WSTOPPED, which would add a launched child's own. */
    siginfo_t report = {0};
    /* A tracer that a filter keeps from waiting could never release a thread. Its exit does. */
    if (waitid(P_ALL, 0, &report, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 && errno != ECHILD)
        _exit(1);
    if (!report.si_pid)
        return false;
    *event = name_event(&report);
    return true;
}

bool trace_await_event(int64_t deadline_ns)
{
    sigset_t set = child_signal();
    struct timespec timeout = time_until(deadline_ns);
    return sigtimedwait(&set, NULL, &timeout) == SIGCHLD;
}

void trace_release(const struct trace_event *event)
{
    /* A detach fails for a thread that was just killed. That one comes back as another event. */
    if (event->type == EVENT_EXITED)
        waitpid(event->tid, NULL, WNOHANG | __WALL);
    else
        ptrace(PTRACE_DETACH, event->tid, 0, (long)event->signal);
}

void trace_resume(const struct trace_event *event)
{
    ptrace(PTRACE_SYSCALL, event->tid, 0, (long)event->signal);
}

bool trace_read_registers(pid_t tid, struct register_set *set)
{
    struct iovec vector = {set->bytes, sizeof set->bytes};
    bool read = ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &vector) == 0;
    set->architecture = read ? architecture_for_register_set(vector.iov_len) : NULL;
    return set->architecture != NULL;
}

bool trace_write_registers(pid_t tid, const struct register_set *set)
{
    struct iovec vector = {(void *)set->bytes, set->architecture->register_set_bytes};
    return ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &vector) == 0;
}
