/* Which threads are stopped, and what their samples weigh. These are pure functions. */
#pragma once

#include <stdbool.h>

#include "lib/record/record.h"

enum stop_reason {
    STOP_NOT_NEEDED,
    STOP_DISPLACED, /* a stopper took its core at the tick */
    STOP_ON_CORE,   /* it is on a core, where no stopper can find it */
    STOP_CORE_WAIT, /* it waits for a core, and its stack is wanted */
    STOP_ASLEEP,    /* procfs shows too little of it, or --stop=all asks for it */
};

/* A thread that the scan found runnable, and that no stopper has sampled at this tick. */
struct runnable_thread {
    bool on_core;
    bool was_watched;    /* if it was on a core at the tick, a stopper has found it */
    bool stack_is_due;   /* it is its turn, it has none yet, or it holds an awaited lock */
    bool stack_is_known; /* it has not run since its last stack was taken */
};

enum stop_reason policy_choose(struct runnable_thread thread);

/* The circumstances of a stop, from which its sample's weight follows. */
struct stop_facts {
    enum stop_reason reason;
    int64_t period_ns;
    int64_t missed_ns;  /* the periods of other ticks that found it on a core, but took no stack */
    bool at_sleep_site; /* it is at the place where it was last seen asleep */
    bool job_stopped;
};

struct sample_weight {
    enum thread_state state;
    bool waits_for_core;
    bool is_remote;
    int64_t period_ns; /* as in struct record_sample */
};

struct sample_weight policy_weigh(struct stop_facts facts);

/* For a sample that only says that its thread is no longer asleep. */
static const struct sample_weight AWAKE_WEIGHT = {THREAD_RUNNING, .waits_for_core = true};

enum spare_reason {
    SPARE_NOT,
    SPARE_MAIN_THREAD,
    SPARE_TRACER,
    SPARE_TRANSFERS,
    SPARE_STREAMS,
    SPARE_RESTARTS,
    SPARE_EXEC,
    SPARE_UNSUPPORTED,
};

/* What decides whether a stop could cost a thread something. */
struct thread_history {
    bool is_main;
    bool has_siblings;
    bool is_tracer;      /* of another stopframe, and was not asked for */
    bool is_unsupported; /* its architecture is */
    bool is_fork;        /* it has not called exec */
    bool exec_seen;      /* its program began during the recording. If so: */
    int64_t program_cpu_ns;
    int64_t process_age_ns;
    int64_t stopped_ns;     /* when it was last stopped */
    int64_t transfer_ns;    /* when it last had to finish a transfer; 0 if never */
    int64_t backoff_end_ns; /* see policy_backoff_ns; 0 unless that is still to come */
    unsigned restarts;      /* so many of its last stops made a long call start over */
};

struct spare_rules {
    int64_t interval_ns;
    bool privileged; /* a set-uid program keeps its privilege under this tracer */
    bool spare_main_thread;
};

struct sparing {
    enum spare_reason reason;
    int64_t until_ns; /* 0 if it is not spared */
};

/* For how long a thread gets no stops, after a stop has cut short its call on a stream without a
 * check of its kernel stack. repair_ns is how long finishing the call took. repeats is how many
 * times in a row this has happened soon after a back-off. */
int64_t policy_backoff_ns(int64_t interval_ns, int64_t repair_ns, unsigned repeats);

struct sparing policy_spare(struct spare_rules rules, struct thread_history thread);
