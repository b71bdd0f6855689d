/* The threads of one moment, merged where their stacks are the same and ranked by interest. */
#pragma once

#include "symbolize/analysis/ranks/job.h"
#include "symbolize/profile/lock_cycles.h"

/* A thread's part in deadlocks and in the waits of others. */
struct lock_role {
    uint32_t cycle;          /* that it is part of, or 0 */
    uint32_t lock_waiters;   /* threads that wait for a lock that it holds */
    uint32_t contended_lock; /* one of those locks */
    bool holds_several;
};

struct stack_group {
    /* The key. For threads in MPI it is only the call and how they came to make it. */
    uint32_t mpi_function;
    uint32_t stack_class; /* the same for stacks that read the same */
    uint32_t call;
    uint32_t wchan;
    enum thread_state state;
    enum wait_cause cause;
    uint32_t signal; /* that its threads took, by their core files; or 0 */

    uint32_t stack; /* of its first thread; from the call to MPI on, if they differ inside that */
    bool differs_in_mpi;
    unsigned priority; /* lower comes first */
    GArray *threads;   /* of uint32_t, in the order of processes, awaited objects and ids */
};

struct stack_groups {
    struct final_state *final_states; /* these two by thread */
    struct lock_role *roles;
    struct job job;
    bool any_in_mpi;
    GArray *cycles;
    GArray *groups; /* rows from 1, the most interesting first */
};

void stack_groups_init(struct stack_groups *groups, const struct profile *profile);
void stack_groups_deinit(struct stack_groups *groups);

static inline struct stack_group *stack_group(const struct stack_groups *groups, uint32_t number)
{
    return &g_array_index(groups->groups, struct stack_group, number);
}

static inline struct lock_cycle *lock_cycle(const struct stack_groups *groups, uint32_t number)
{
    return &g_array_index(groups->cycles, struct lock_cycle, number);
}

static inline uint32_t group_thread(const struct stack_group *group, unsigned index)
{
    return g_array_index(group->threads, uint32_t, index);
}
