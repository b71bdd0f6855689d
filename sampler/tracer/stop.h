/* A stopper's stops: it seizes and interrupts a thread, and once that has stopped it copies,
 * repairs and releases. A thread that is slow to stop, as in a long call or behind others on its
 * core, stays pending and holds up no other. */
#pragma once

#include <sched.h>
#include <sys/utsname.h>

#include "sampler/tracer/avoided_calls.h"
#include "sampler/tracer/displaced.h"
#include "sampler/tracer/repair/completion.h"
#include "sampler/tracer/repair/repair.h"

/* What a stopper hands to the main thread. */
struct stop_result {
    struct stop_result *next;
    enum result_type {
        RESULT_SAMPLE,
        RESULT_MISSED, /* it had blocked by the time that the stopper came, and gave no stack */
        RESULT_IN_AVOIDED_CALL, /* it was not stopped, and only avoided_call tells of it */
        RESULT_CHILD_RUNS,      /* it was not stopped: see children.h */
        RESULT_REFUSED,
        RESULT_LEAK_CHECK,     /* it was spared for one */
        RESULT_TRANSFER_ENDED, /* it follows a sample with REPAIR_COMPLETING, and repeats that */
        RESULT_REAPED,         /* it has only a tid and an exit status */
    } type;
    pid_t tid;
    int exit_status;
    struct plan *plan;
    const struct planned_thread *thread;
    struct tick tick;
    int core;                /* where it was displaced; else -1 */
    struct task_clock clock; /* these two at the tick */
    uint64_t sleeps;
    int64_t missed_ns;
    int64_t pause_ns; /* 0 if it had just fallen asleep, and was read where it lay */
    bool job_stopped;
    bool has_fault_flag;
    uint64_t thread_pointer;
    struct system_call call;
    struct call_family avoided_call;
    enum repair repair;
    bool must_back_off; /* a call on a stream was cut short, with no look first */
    enum completion_progress progress;
    struct capture_buffer copy;
    char wchan[WCHAN_BYTES];
    char *kernel_stack; /* or NULL */
    uint32_t lock_words[MAX_LOCKS_IN_STOP][LOCK_WORDS];
};

/* What all stoppers share with the main thread. */
struct stop_queue {
    const struct tracer_config *config;
    struct utsname system;
    cpu_set_t allowed_cores;           /* at the start */
    _Atomic int64_t longest_search_ns; /* that kept a core and found no thread, since last taken */
    struct stop_result *_Atomic results; /* the latest first */
    atomic_size_t result_bytes;
    atomic_uint open_stops;
    atomic_bool is_closed; /* no stop begins any more */
};

/* For the main thread. */
void stop_result_destroy(struct stop_queue *queue, struct stop_result *result);

struct stops {
    struct stop_queue *queue;
    struct capture_buffer buffer;
    GArray *pending;
    atomic_uint traced; /* the length of that, for other threads */
    bool has_tracees;   /* set by the caller before a stop begins */
};

/* False, with errno set, if there is no memory. */
bool stops_init(struct stops *stops, struct stop_queue *queue);
void stops_deinit(struct stops *stops);

/* Both return as soon as the thread has been interrupted, or has turned out to need no stop. With
 * other tracees, the caller's alarm must be about to ring. */
void stops_begin_displaced(struct stops *stops, struct plan *plan, struct tick tick, unsigned core,
                           struct arrival arrival, const struct displaced *displaced);
void stops_begin_ordered(struct stops *stops, struct plan *plan,
                         const struct planned_thread *thread);

void stops_rehearse(struct stops *stops, const struct planned_thread *thread);

void stops_handle_event(struct stops *stops, const struct trace_event *event);

/* Forgets pending threads that are no longer traced, or dead. */
void stops_prune(struct stops *stops);

/* Makes every transfer that is still going on hand back its count. */
void stops_abandon_transfers(struct stops *stops);
