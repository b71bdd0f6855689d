/* The main thread's side of the stoppers: starts them, gives them plans, and takes their results.
 */
#pragma once

#include "sampler/tracer/plan/cores.h"
#include "sampler/tracer/stop/stopper.h"

struct core_stopper {
    bool has_role;
    int start_errno;     /* 0 unless it has failed to start */
    int64_t expected_ns; /* a tick for which it has had time to wake; 0 if none */
    int64_t next_ns;     /* the next tick after the last plan */
};

struct stoppers {
    struct stop_queue queue;
    struct cores cores;
    struct task_directory own_threads;
    struct stopper *remote;
    pthread_t watchdog;
    bool lacked_timer; /* the remote stopper could not start for lack of one */
    struct stopper *_Atomic by_core[CPU_SETSIZE];
    struct core_stopper states[CPU_SETSIZE];
    cpu_set_t other_work; /* the cores of the main thread, the remote stopper and the watchdog */
    GPtrArray *plans;     /* that may still be in use */
    struct plan *ordered; /* the last of them with orders, until those are done */
    GQueue results;       /* in the order of their ticks */
};

/* False, with errno set, if the remote stopper cannot be started. */
bool stoppers_init(struct stoppers *stoppers, const struct tracer_config *config);

/* Whether the core has a stopper, or can be given one. */
bool stoppers_can_watch(const struct stoppers *stoppers, int core);

/* Whether the last plan had a stopper on the core, and that has been waking for its ticks. */
bool stoppers_watch(const struct stoppers *stoppers, int core);

/* Gives each core its role, and the plan to each stopper that needs it. Takes ownership of the
 * plan. */
void stoppers_publish(struct stoppers *stoppers, struct plan *plan);

/* Destroy it with stop_result_destroy. NULL if there is none of a tick before that time. */
struct stop_result *stoppers_next_result(struct stoppers *stoppers, int64_t before_ns);

/* Whether an order is yet to be carried out, or any thread is still traced. The tracer must not
 * exit before it has released that one, or its call would go unrepaired. */
bool stoppers_are_busy(const struct stoppers *stoppers);

/* Notes why a core went without its stopper, if one did. */
void stoppers_tell_shortfall(const struct stoppers *stoppers, struct sampler_shortfall *shortfall);

/* After this no stop begins. */
void stoppers_close(struct stoppers *stoppers);

void stoppers_abandon_transfers(struct stoppers *stoppers);
