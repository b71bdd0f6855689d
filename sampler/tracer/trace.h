/* Every use of ptrace and wait. A thread that has vanished is an ordinary result here. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "sampler/arch/architecture.h"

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

/* A stopped thread's registers, as the kernel lays them out for its architecture. */
struct register_set {
    const struct architecture *architecture;
    uint8_t bytes[REGISTER_LIMIT * 2 * sizeof(uint64_t)];
};

/* Takes over SIGCHLD, which the caller must keep blocked, and gives the disposition it had. */
void trace_init(struct sigaction *previous);

/* Begins tracing a thread, which goes on running. */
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

/* False if the thread was killed, or its architecture is not supported. */
bool trace_read_registers(pid_t tid, struct register_set *set);
bool trace_write_registers(pid_t tid, const struct register_set *set);

/* Slots are those of struct architecture. The signed form is for results and call numbers. */
uint64_t register_set_get(const struct register_set *set, int slot);
int64_t register_set_get_signed(const struct register_set *set, int slot);
void register_set_put(struct register_set *set, int slot, uint64_t value);
