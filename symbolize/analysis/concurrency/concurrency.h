/* How parallel a run was, in the part of it that a slice has kept. A thread is at work while it is
 * on a core or waiting for one, unless it spins. */
#pragma once

#include "symbolize/profile/profile.h"

/* The moments at which a certain number of threads were at work. */
struct concurrency_level {
    uint64_t elapsed_us;
    double cpu_us;       /* that those threads got */
    double core_wait_us; /* for which they waited for a core */
};

/* A function that ran while fewer threads were at work than could have been. */
struct bottleneck {
    uint32_t function;  /* the program's own innermost one */
    uint32_t stack;     /* on which it cost the most */
    uint64_t serial_us; /* elapsed while its thread was the only one at work */
    /* Elapsed time that would go if its work were spread over `width` threads. */
    uint64_t cost_us;
};

/* What keeps a target from using more cores. */
enum core_limit {
    LIMIT_AFFINITY, /* or the machine */
    LIMIT_CPUSET,
    LIMIT_QUOTA,
};

struct concurrency {
    uint64_t elapsed_us;
    unsigned cores;       /* that the target may use, with a quota rounded up; 0 if unknown */
    double allowed_cores; /* the same, not rounded */
    enum core_limit limit;
    unsigned threads;    /* that have samples */
    unsigned width;      /* the cores, or the threads where those are fewer */
    double mean_cores;   /* threads at work on a core, on average: work_us over elapsed_us */
    double serial_share; /* of the elapsed time, with exactly one thread at work */
    struct bottleneck most_serial; /* zeros if there is none */
    uint64_t work_us;              /* these two add up to the CPU time */
    uint64_t spin_us;
    uint64_t communication_us; /* the part of spin_us that was in MPI */
    uint64_t core_wait_us;     /* for which threads at work had no core */
    GArray *levels;            /* by the number of threads at work, from 0 to the most seen */
    GArray *bottlenecks;       /* by falling cost, and then serial time */
};

void concurrency_init(struct concurrency *result, const struct profile *profile);
void concurrency_deinit(struct concurrency *concurrency);

static inline struct concurrency_level *concurrency_level(const struct concurrency *concurrency,
                                                          unsigned threads)
{
    return &g_array_index(concurrency->levels, struct concurrency_level, threads);
}
