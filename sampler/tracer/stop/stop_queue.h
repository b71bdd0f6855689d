/* The results that the stoppers hand to the main thread, on a list that needs no lock. */
#pragma once

#include <sched.h>
#include <sys/utsname.h>

#include "sampler/tracer/calls/avoided_calls.h"
#include "sampler/tracer/plan/plan.h"
#include "sampler/tracer/repair/repair.h"

struct stop_result {
    struct stop_result *next;
    enum result_type {
        RESULT_SAMPLE,
        RESULT_MISSED, /* it had blocked by the time that the stopper came, and gave no stack */
        RESULT_IN_AVOIDED_CALL, /* it was not stopped: see avoided_calls.h */
        RESULT_CHILD_RUNS,      /* it was not stopped: see children.h */
        RESULT_REFUSED,
        RESULT_LEAK_CHECK,     /* it was not stopped: see sanitizer.h */
        RESULT_TRANSFER_ENDED, /* it follows a sample with REPAIR_COMPLETING, and repeats that */
        RESULT_REAPED,         /* it has only a tid, an exit status and a process's CPU time */
    } type;
    pid_t tid;
    int wait_status;
    struct plan *plan;
    const struct planned_thread *thread;
    struct tick tick;
    int core;                /* where it was displaced; else -1 */
    struct task_clock clock; /* these two at the tick */
    uint64_t sleeps;
    int64_t missed_ns;
    int64_t pause_ns; /* 0 if it had just fallen asleep, and needed no stop */
    bool job_stopped;
    bool has_fault_flag;
    uint64_t thread_pointer;
    struct system_call call;
    struct call_family avoided_call;
    enum repair repair;
    bool must_back_off; /* a call on a stream was cut short, and its kernel stack had not been
                           checked */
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
    cpu_set_t allowed_cores; /* at the start */
    _Atomic int64_t
        longest_search_ns; /* of those that found no thread, since the main thread last read this */
    struct stop_result *_Atomic results; /* the latest first */
    atomic_size_t result_bytes;
    atomic_uint open_stops;
    atomic_bool is_closed; /* no stop begins any more */
};

/* Adds a copy of the result, with a copy of the stack unless that is NULL. It allocates. */
void stop_queue_push(struct stop_queue *queue, const struct stop_result *original,
                     const struct capture_buffer *copy);

/* For the main thread. */
void stop_result_destroy(struct stop_queue *queue, struct stop_result *result);
