/* Every use of ptrace and wait. A thread that has vanished is an ordinary result here. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "sampler/tracer/register_set.h"

enum seize_result {
    SEIZE_DONE,
    SEIZE_GONE,
    SEIZE_REFUSED,   /* no permission, or it is exiting, or another tracer has it */
    SEIZE_POSTPONED, /* an event came first; handle that, and try again */
};

struct trace_event {
    enum {
        EVENT_INTERRUPTED, /* the stop that was asked for */
        EVENT_SIGNAL,      /* a signal is about to be delivered */
        EVENT_JOB_STOP,    /* the process is stopped by a signal */
        EVENT_CALL,        /* entering or leaving a system call */
        EVENT_EXITING,     /* stopped on its way out */
        EVENT_EXITED,      /* a zombie, to be reaped */
    } type;
    pid_t tid;
    int signal;      /* with EVENT_SIGNAL, which must be passed on; else 0 */
    int exit_status; /* with EVENT_EXITED, as a shell gives it */
};

/* Takes over SIGCHLD, which the caller must keep blocked, and gives the disposition it had. */
void trace_init(struct sigaction *previous);

/* Has SIGCHLD come regularly, so that a seize cannot wait long, however slow the exec. */
void trace_start_watchdog(void);

/* Begins tracing a thread, which goes on running. If an event is waiting, SIGCHLD must be pending.
 */
enum seize_result trace_seize(pid_t tid);

/* Asks a seized thread to stop. False if no thread of ours has this id any more. */
bool trace_interrupt(pid_t tid);

/* False if there is no event. An event is reported again until it has been dealt with, and what a
 * thread was about to receive is not lost if the tracer dies first. */
bool trace_peek_event(struct trace_event *event);

/* Waits until there may be an event. False at the deadline. */
bool trace_await_event(int64_t deadline_ns);

/* Ends the event: detaches from a stopped thread, or reaps a zombie. */
void trace_release(const struct trace_event *event);

/* Ends the event but keeps the thread, until it next enters or leaves a system call. */
void trace_resume(const struct trace_event *event);

/* False if the thread was killed, or its architecture is not supported. */
bool trace_read_registers(pid_t tid, struct register_set *set);
bool trace_write_registers(pid_t tid, const struct register_set *set);
