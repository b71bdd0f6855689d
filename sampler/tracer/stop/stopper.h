/* A thread of the tracer that makes stops. Each core gets one once it is needed, which is pinned
 * there and wakes at each tick. One more, the remote stopper, belongs to no core.
 *
 * A stopper takes none of our locks, and waits for no other thread for long. It gets plans, and
 * gives results. */
#pragma once

#include "sampler/target/watchdog/hang_detector.h"
#include "sampler/tracer/stop/stop.h"

enum {
    NO_CORE = -1
};

struct stopper {
    int core;
    struct stopper *_Atomic *by_core; /* all of them, for finding a partner */
    pthread_t thread;
    struct plan *_Atomic mailbox;
    _Atomic int64_t alarm_ns;  /* when it will next wake by itself */
    _Atomic int64_t served_ns; /* the last tick at which it was on its core */
    _Atomic int64_t lead_ns;   /* by which it wakes early as a proxy */
    atomic_uint pending;       /* how many stops it has begun and not ended */
    atomic_bool is_pinned;
    atomic_bool must_abandon;
    _Atomic int64_t offered_ns;   /* the tick for which it occupies its core, until a proxy comes */
    _Atomic int64_t woke_ns;      /* for that tick */
    _Atomic int64_t displaced_ns; /* the last tick at which, as a proxy, it displaced a thread */
    struct task task;
    atomic_int start_errno;             /* EINPROGRESS until it knows */
    struct hang_detector hang_detector; /* the watchdog's */

    /* Only the stopper itself uses the rest. */
    struct stops stops;
    struct plan *plan;
    struct tick tick; /* that the alarm is set for */
    int64_t slept_ns; /* when it last began to wait */
    int64_t pruned_ns;
};

/* NULL, with errno set, if it cannot be started. It runs until the process exits. */
struct stopper *stopper_start(int core, struct stopper *_Atomic *by_core, struct stop_queue *queue,
                              const struct task_directory *own_threads);

/* Wakes the stopper if it would otherwise be late for the plan. */
void stopper_give(struct stopper *stopper, struct plan *plan, int64_t now_ns);

/* Lets it run on any core, until it has a tick to wake for. */
void stopper_unpin(struct stopper *stopper);

/* Ends the transfers that it is finishing, with their counts so far. */
void stopper_abandon_transfers(struct stopper *stopper);
