/* All that the stoppers know of the target. The main thread makes a plan after each tick, and does
 * not change it. A stopper keeps to the last one that it was given, so it never waits for another.
 */
#pragma once

#include <stdatomic.h>

#include "sampler/target/locks/lock_layout.h"
#include "sampler/tracer/copy/capture.h"
#include "sampler/tracer/plan/placement.h"
#include "sampler/tracer/plan/policy.h"
#include "sampler/tracer/plan/schedule.h"

enum {
    /* Each lock that is read lengthens the pause. If threads wait for more, only the main thread
     * reads them. */
    MAX_LOCKS_IN_STOP = 16
};

/* What the stoppers share about a thread, from plan to plan. It is a GRcBox. */
struct thread_handle {
    struct task task;
    atomic_uint
        claims; /* counts up at the start and the end of each stop, so it is odd during one */
    _Atomic int64_t missed_ns; /* as in struct stop_facts, since its last stop */
    int64_t missed_turns_ns; /* the periods of the turns that it missed during a stop; only the main
                                thread uses it */
    /* What a stopper last read of the thread, and when, so that other stoppers need not read it. */
    _Atomic int64_t charged_at_ns, read_ns;
    _Atomic uint64_t cpu_ns;
    _Atomic int64_t virtual_offset_ns; /* its virtual runtime less its CPU time; 0 until read */
};

/* The directory must be a GRcBox. */
struct thread_handle *thread_handle_create(const struct task_directory *directory, pid_t tid);
void thread_handle_release(struct thread_handle *handle);

static inline bool claims_are_open(unsigned claims)
{
    return claims % 2 == 1;
}

struct lock_list {
    unsigned count;
    uint64_t addresses[MAX_LOCKS_IN_STOP];
};

struct planned_process {
    struct program_hints program;
    struct lock_list locks;
    bool has_sanitizer;
    struct image_layout image;
    bool checks_kernel_stack;
    bool is_spared_after_exec; /* its main thread is not stopped just after an exec */
};

/* Where a thread was last seen asleep. */
struct last_sleep {
    struct task_call site;
    struct system_call call;
    int64_t since_ns;  /* when it was sampled there, if that is its latest sample; else 0 */
    bool was_job_stop; /* it did not block there, and job control stops it at any place */
};

struct planned_thread {
    struct thread_handle *handle;
    const struct planned_process *process;
    enum stop_reason reason;
    int core; /* these three as last read */
    struct task_clock clock;
    bool was_on_core;
    bool only_computes; /* it seems to make no system calls */
    bool has_young_children;
    int64_t sleeps; /* while its count of sleeps is still this, it is runnable; -1 if unknown */
    int64_t virtual_runtime_ns; /* an estimate; INT64_MIN if there is none */
    int64_t spared_until_ns;
    struct stack_hints stack;
    struct last_sleep last_sleep;
};

struct core_plan {
    struct core_role role;
    unsigned first, count;   /* of the candidates that were last seen there */
    unsigned runnable_count; /* how many of the target's threads were runnable there */
};

struct plan {
    atomic_uint users; /* stoppers, their stops and their results; the main thread frees it */
    struct schedule schedule;
    GArray *candidates; /* struct planned_thread by core: those that a stopper may displace */
    GArray *orders;     /* the same: those that need a remote stop at once */
    struct tick tick;   /* for which the orders are */
    atomic_bool orders_done;
    GPtrArray *processes;
    unsigned core_count;
    struct core_plan cores[];
};

/* It has no threads, and gives no core a role. */
struct plan *plan_create(const struct schedule *schedule, struct tick tick, unsigned core_count);
void plan_destroy(struct plan *plan);

/* These take a reference of the modules, and of the handle. */
const struct planned_process *plan_add_process(struct plan *plan,
                                               const struct planned_process *process);
void plan_add_thread(struct plan *plan, const struct planned_thread *thread);

/* Sorts the candidates by core, the likeliest first. */
void plan_finish(struct plan *plan);

static inline unsigned plan_runnable_on(const struct plan *plan, int core)
{
    return (unsigned)core < plan->core_count ? plan->cores[core].runnable_count : 0;
}

static inline const struct planned_thread *planned_at(const GArray *threads, unsigned index)
{
    return &g_array_index(threads, struct planned_thread, index);
}
