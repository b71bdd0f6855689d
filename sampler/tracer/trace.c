#include "sampler/tracer/trace.h"

#include <elf.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/arch/architectures.h"
#include "lib/base/clock.h"

/* TRACESYSGOOD: else a system-call stop left behind by a dead tracer becomes a fatal SIGTRAP.
 * TRACEEXIT: a main thread that exits while seized could otherwise never be detached. */
static const long SEIZE_OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT;
static const int CALL_STOP_SIGNAL = SIGTRAP | 0x80;

static const int ALARM_SIGNAL = SIGALRM;

/* The kernel restarts a seize whatever the flags say, and a signal that comes just before a wait
 * would not end it. So the alarm's handler has to jump. */
static _Thread_local struct {
    sigjmp_buf target;
    volatile sig_atomic_t may_jump, has_rung;
    timer_t timer;
} alarm_state;

/* False from a wait that found no tracee until the next seize. */
static _Thread_local bool may_have_tracees = true;

static void ring(int signal G_GNUC_UNUSED)
{
    alarm_state.has_rung = true;
    if (!alarm_state.may_jump)
        return;
    alarm_state.may_jump = false;
    siglongjmp(alarm_state.target, 1);
}

static sigset_t alarm_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, ALARM_SIGNAL);
    return set;
}

bool trace_init_alarm(void)
{
    sigaction(ALARM_SIGNAL,
              &(struct sigaction){.sa_handler = ring, .sa_flags = SA_NODEFER | SA_RESTART}, NULL);
    sigset_t set = alarm_signal();
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = ALARM_SIGNAL};
    event._sigev_un._tid = gettid();
    return timer_create(CLOCK_MONOTONIC, &event, &alarm_state.timer) == 0;
}

void trace_set_alarm(int64_t time_ns)
{
    struct itimerspec setting = {.it_value = {time_ns / NS_PER_S, time_ns % NS_PER_S}};
    timer_settime(alarm_state.timer, TIMER_ABSTIME, &setting, NULL);
}

void trace_ring_alarm(pthread_t thread)
{
    pthread_kill(thread, ALARM_SIGNAL);
}

void trace_take_alarm(void)
{
    alarm_state.has_rung = false;
}

enum seize_result trace_seize(pid_t tid, bool heeds_alarm)
{
    may_have_tracees = true;
    /* The alarm may have rung just after the seize succeeded. */
    if (sigsetjmp(alarm_state.target, false))
        return trace_interrupt(tid) ? SEIZE_DONE : SEIZE_POSTPONED;
    alarm_state.may_jump = heeds_alarm;
    enum seize_result result = SEIZE_POSTPONED;
    if (!heeds_alarm || !alarm_state.has_rung)
        result = ptrace(PTRACE_SEIZE, tid, 0, SEIZE_OPTIONS) == 0 ? SEIZE_DONE
                 : errno == ESRCH                                 ? SEIZE_GONE
                                                                  : SEIZE_REFUSED;
    alarm_state.may_jump = false;
    return result;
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
        event.wait_status = report->si_code == CLD_EXITED ? W_EXITCODE(signal, 0) : signal;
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

/* A tracee's stops are reported without WSTOPPED, which would add a launched child's own. */
static bool wait_for_event(struct trace_event *event, int flags)
{
    siginfo_t report = {0};
    /* If a seccomp filter forbids waitid, the tracer could never release a thread. Exiting releases
     * all. */
    may_have_tracees =
        waitid(P_ALL, 0, &report, flags | WEXITED | WNOWAIT | __WALL | __WNOTHREAD) == 0;
    if (!may_have_tracees && errno != ECHILD)
        _exit(1);
    if (report.si_pid)
        *event = name_event(&report);
    return report.si_pid != 0;
}

bool trace_peek_event(struct trace_event *event)
{
    return wait_for_event(event, WNOHANG);
}

bool trace_await_event(struct trace_event *event)
{
    if (sigsetjmp(alarm_state.target, false))
        return false;
    alarm_state.may_jump = true;
    bool found = !alarm_state.has_rung && wait_for_event(event, 0);
    sigset_t set = alarm_signal();
    /* This takes the signal without the cost of running its handler. */
    if (!found && !alarm_state.has_rung && sigwaitinfo(&set, NULL) > 0)
        alarm_state.has_rung = true;
    alarm_state.may_jump = false;
    return found;
}

static bool can_wait_for(idtype_t type, pid_t tid)
{
    return waitid(type, tid, &(siginfo_t){0}, WNOHANG | WEXITED | WNOWAIT | __WALL | __WNOTHREAD) ==
           0;
}

int trace_reap(pid_t pid)
{
    siginfo_t report = {0};
    waitid(P_PID, pid, &report, WNOHANG | WEXITED | WNOWAIT | __WALL | __WNOTHREAD);
    struct trace_event event = name_event(&report);
    if (!report.si_pid || event.type != EVENT_EXITED)
        return -1;
    /* Another thread of ours may reap it first. */
    waitpid(pid, &event.wait_status, WNOHANG | __WALL);
    return event.wait_status;
}

bool trace_is_tracee(pid_t tid)
{
    return can_wait_for(P_PID, tid);
}

bool trace_has_tracees(void)
{
    return may_have_tracees && can_wait_for(P_ALL, 0);
}

bool trace_release(const struct trace_event *event)
{
    /* A detach fails for a thread that was just killed. That one comes back as another event. */
    if (event->type != EVENT_EXITED)
        return ptrace(PTRACE_DETACH, event->tid, 0, (long)event->signal) == 0;
    pid_t reaped = waitpid(event->tid, NULL, WNOHANG | __WALL);
    return reaped > 0 || (reaped < 0 && errno == ECHILD);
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

uint64_t trace_read_thread_pointer(pid_t tid, const struct register_set *set)
{
    uint64_t pointer = 0;
    long note = set->architecture->notes.thread_pointer;
    if (!register_set_thread_pointer(set, &pointer) && note)
        ptrace(PTRACE_GETREGSET, tid, note, &(struct iovec){&pointer, sizeof pointer});
    return pointer;
}

unsigned trace_read_vector_granules(pid_t tid, const struct register_set *set)
{
    uint64_t header[2] = {0};
    long note = set->architecture->notes.vector_length;
    if (note)
        ptrace(PTRACE_GETREGSET, tid, note, &(struct iovec){header, sizeof header});
    return (uint16_t)header[1] / sizeof(uint64_t);
}

/* The kernel gives the arguments only at a stop for a call, and goes by the si_code to tell which
 * stop this is. procfs would give them once the call's number is written back. But in kernels since
 * mid-2026, stable ones too, that write also replaces the first argument by the result. */
bool trace_read_first_argument(pid_t tid, uint64_t *argument)
{
    siginfo_t actual;
    if (ptrace(PTRACE_GETSIGINFO, tid, 0, &actual) != 0)
        return false;
    siginfo_t as_for_call = actual;
    as_for_call.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_SETSIGINFO, tid, 0, &as_for_call) != 0)
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    ptrace(PTRACE_SETSIGINFO, tid, 0, &actual);
    if (info.op == PTRACE_SYSCALL_INFO_SECCOMP)
        *argument = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

bool trace_repeat_call(pid_t tid, const struct register_set *set, const struct raw_call *call)
{
    struct register_set repeating = *set;
    register_set_repeat_call(&repeating, call->number, call->arguments);
    return trace_write_registers(tid, &repeating);
}

void trace_replace_call(pid_t tid, int64_t number)
{
    struct register_set set;
    if (!trace_read_registers(tid, &set))
        return;
    ptrace(PTRACE_SETREGSET, tid, (long)set.architecture->notes.call_number,
           &(struct iovec){&(int){(int)number}, sizeof(int)});
    register_set_put(&set, set.architecture->number_register, number);
    trace_write_registers(tid, &set);
}
