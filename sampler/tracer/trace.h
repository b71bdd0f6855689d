/* Every use of ptrace and wait. A thread that has vanished is an ordinary result here.
 *
 * A tracee belongs to the thread that seized it, and only that thread gets its events. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <sys/types.h>

#include "lib/arch/register_set.h"

enum seize_result {
    SEIZE_DONE,
    SEIZE_GONE,
    SEIZE_REFUSED,   /* no permission, or it is exiting, or another tracer has it */
    SEIZE_POSTPONED, /* the alarm rang first */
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
    int wait_status; /* with EVENT_EXITED, as waitpid gives it */
};

/* A thread that seizes has an alarm, which ends its waits. Its timer fires on the core where it was
 * set, at a time of CLOCK_MONOTONIC. False, with errno set, if there is no timer to be had. */
bool trace_init_alarm(void);
void trace_set_alarm(int64_t time_ns);
void trace_ring_alarm(pthread_t thread);

/* Once the alarm has rung, no wait waits until this is called. */
void trace_take_alarm(void);

/* Begins tracing a thread, which goes on running. A seize waits for an exec in the target, and exec
 * waits for the release of the threads that it kills. To avoid that deadlock, a caller that has
 * tracees must let its alarm end the seize. */
enum seize_result trace_seize(pid_t tid, bool heeds_alarm);

/* Asks a seized thread to stop. False if no thread of ours has this id any more. */
bool trace_interrupt(pid_t tid);

/* False if there is no event. An event is reported again until it has been dealt with, and what a
 * thread was about to receive is not lost if the tracer dies first. */
bool trace_peek_event(struct trace_event *event);

/* The same, but waits for one, or for the alarm. */
bool trace_await_event(struct trace_event *event);

/* Reaps a child or tracee of this thread that is a zombie, and returns its wait status. -1 for any
 * other process. Before Linux 5.17 an event has only the main thread's status, which is 0 if that
 * thread exited before the others. */
int trace_reap(pid_t pid);

/* A tracee loses its id without an event if it execs, or if it is a main thread and another does.
 */
bool trace_is_tracee(pid_t tid);
bool trace_has_tracees(void);

/* Ends the event: detaches from a stopped thread, or reaps a zombie if it is still there. False if
 * that failed. */
bool trace_release(const struct trace_event *event);

/* Ends the event but keeps the thread, until it next enters or leaves a system call. */
void trace_resume(const struct trace_event *event);

/* False if the thread was killed, or its architecture is not supported. */
bool trace_read_registers(pid_t tid, struct register_set *set);
bool trace_write_registers(pid_t tid, const struct register_set *set);

/* Of a stopped thread with these registers. 0 if the thread has none. */
uint64_t trace_read_thread_pointer(pid_t tid, const struct register_set *set);

/* Of the same, as in struct snapshot. */
unsigned trace_read_vector_granules(pid_t tid, const struct register_set *set);

/* That of a stopped thread's latest system call, which the kernel keeps even if the result has
 * replaced it in the register. If the thread is about to receive a signal, and the tracer dies in
 * here, the signal arrives with a wrong si_code. */
bool trace_read_first_argument(pid_t tid, uint64_t *argument);

/* Sends a thread that is leaving a call with these registers back, to make that call instead. */
bool trace_repeat_call(pid_t tid, const struct register_set *set, const struct raw_call *call);

/* Changes the number of the call that a thread is entering, if a note holds that. */
void trace_replace_call(pid_t tid, int64_t number);
