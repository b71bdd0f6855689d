#include "sampler/tracer/plan/policy.h"

#include <glib.h>

#include "lib/base/clock.h"

#define TRANSFER_MEMORY_NS (2 * NS_PER_S)
/* Wrappers and scripts that end in exec are done with less CPU time than this. */
#define WRAPPER_CPU_NS (5 * NS_PER_MS)
#define FORK_AGE_NS (100 * NS_PER_MS)
#define SHORT_REPAIR_NS (40 * NS_PER_MS)
#define LONGEST_BACKOFF_NS (3600 * NS_PER_S)

enum {
    TRANSFER_INTERVALS = 10,
    STREAM_INTERVALS = 400,
    MAX_STREAM_DOUBLINGS = 2,
    RESTART_INTERVALS = 8,
    MAX_DOUBLINGS = 16,
};

enum stop_reason policy_choose(struct runnable_thread thread)
{
    /* If a stopper watched its core, the thread has got the core only since the tick. A sample
     * would count it twice. */
    if (thread.on_core)
        return thread.was_watched ? STOP_NOT_NEEDED : STOP_ON_CORE;
    return thread.stack_is_due && !thread.stack_is_known ? STOP_CORE_WAIT : STOP_NOT_NEEDED;
}

struct sample_weight policy_weigh(struct stop_facts facts)
{
    int64_t period_ns = facts.period_ns;
    if (facts.job_stopped)
        return (struct sample_weight){THREAD_STOPPED, .period_ns = period_ns};
    if (facts.reason == STOP_DISPLACED || facts.reason == STOP_ON_CORE)
        return (struct sample_weight){THREAD_RUNNING, .is_remote = facts.reason == STOP_ON_CORE,
                                      .period_ns = period_ns + facts.missed_ns};
    if (facts.reason == STOP_ASLEEP)
        return facts.at_sleep_site ? (struct sample_weight){THREAD_SLEEPING, .period_ns = period_ns}
                                   : AWAKE_WEIGHT;
    /* The thread got a core and entered a long call before it could stop, and ticks found it
     * there. */
    if (facts.missed_ns > 0)
        return (struct sample_weight){THREAD_RUNNING, .period_ns = facts.missed_ns};
    return facts.at_sleep_site ? (struct sample_weight){THREAD_WOKEN, .period_ns = period_ns}
                               : (struct sample_weight){THREAD_RUNNING, .waits_for_core = true,
                                                        .period_ns = period_ns};
}

/* An exec that begins under an unprivileged tracer loses set-uid and file capabilities. And under
 * any tracer a debugger's child would fail to ask for PTRACE_TRACEME. */
static bool may_be_about_to_exec(struct spare_rules rules, struct thread_history thread)
{
    if (!thread.exec_seen || !thread.is_main)
        return false;
    bool has_hardly_run = thread.program_cpu_ns < WRAPPER_CPU_NS;
    if (rules.privileged)
        return thread.is_fork && has_hardly_run;
    return has_hardly_run || (thread.is_fork && thread.process_age_ns < FORK_AGE_NS);
}

/* At 100 Hz, the thread is then in repair for at most a hundredth of its time. */
int64_t policy_backoff_ns(int64_t interval_ns, int64_t repair_ns, unsigned repeats)
{
    double factor =
        MAX((double)repair_ns / SHORT_REPAIR_NS, 1 << MIN(repeats, MAX_STREAM_DOUBLINGS));
    return (int64_t)MIN(STREAM_INTERVALS * (double)interval_ns * factor, LONGEST_BACKOFF_NS);
}

struct sparing policy_spare(struct spare_rules rules, struct thread_history thread)
{
    if (thread.is_unsupported)
        return (struct sparing){SPARE_UNSUPPORTED, INT64_MAX};
    if (rules.spare_main_thread && thread.is_main && thread.has_siblings)
        return (struct sparing){SPARE_MAIN_THREAD, INT64_MAX};
    /* Two tracers that stopped each other at once would both stay stopped. */
    if (thread.is_tracer)
        return (struct sparing){SPARE_TRACER, INT64_MAX};
    if (may_be_about_to_exec(rules, thread))
        return (struct sparing){SPARE_EXEC, INT64_MAX};
    if (thread.backoff_end_ns)
        return (struct sparing){SPARE_STREAMS, thread.backoff_end_ns};
    if (thread.restarts > 0)
        return (struct sparing){SPARE_RESTARTS,
                                thread.stopped_ns + (RESTART_INTERVALS * rules.interval_ns
                                                     << MIN(thread.restarts - 1, MAX_DOUBLINGS))};
    /* The tracer's death can do harm only while it finishes a transfer, so that is kept rare. */
    if (thread.transfer_ns && thread.stopped_ns - thread.transfer_ns < TRANSFER_MEMORY_NS)
        return (struct sparing){SPARE_TRANSFERS,
                                thread.stopped_ns + TRANSFER_INTERVALS * rules.interval_ns};
    return (struct sparing){SPARE_NOT, 0};
}
