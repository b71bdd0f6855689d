/* Who waited for which lock, who held it, and what the holder did meanwhile. A thread that is being
 * joined counts as the holder of its own exit. */
#pragma once

#include "symbolize/analysis/waits/thread_set.h"

/* The waits of one family of threads for one object. */
struct contest {
    uint32_t object;
    uint32_t family;

    enum wait_cause cause;
    uint64_t time_us;
    uint64_t seen_us; /* for which their samples lasted */
    struct crowd waiters;
    uint32_t frame; /* the site of its longest wait */
    uint64_t longest_us;
    uint32_t first_held_stack; /* its rows lie together */
    uint32_t held_stacks_end;
};

enum holder_activity {
    HOLDER_UNSEEN = CAUSE_LIMIT, /* below this it was itself waiting, for that cause */
    HOLDER_RUNNING,
};

/* A part of a contest in which the holder was of one family, and did one thing. */
struct blame {
    uint32_t contest;
    uint32_t family;   /* 0 where no holder is known */
    uint32_t function; /* the program's own innermost one */
    uint32_t activity;

    uint64_t time_us; /* that the waiters lost */
    struct crowd holders;
    uint32_t stack; /* one of the holder's, with that function */
};

/* The time that a contest's waiters lost while one thread held the lock on one stack. */
struct held_stack {
    uint32_t contest;
    uint32_t holder;
    uint32_t stack;
    uint32_t activity;
    uint64_t time_us;
};

/* Row 0 of each array is none. */
struct contention {
    const struct profile *profile;
    struct census *census;
    GArray *contests; /* locks and then joins, the longest first */
    GArray *blames;   /* in the order of their contests, and then the longest first */
    GArray *held_stacks;
};

/* Fails only beyond limit_frames. */
bool contention_init(struct contention *contention, const struct profile *profile,
                     struct census *census, GError **error);
void contention_deinit(struct contention *contention);

static inline struct contest *contest_at(const struct contention *contention, uint32_t row)
{
    return &g_array_index(contention->contests, struct contest, row);
}
