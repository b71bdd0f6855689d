/* Finds the other stacks that hold a thread's callers: the one that a signal has interrupted, and
 * those that calls have switched away from. A source does not unwind, so it goes by the pointers in
 * what it has copied, and by the links that the unwinder has missed before. A wrong choice costs
 * only a needless copy. */
#pragma once

#include "sampler/target/memory.h"
#include "sampler/unwind/stack_link.h"

enum {
    KNOWN_LINK_COUNT = 8
};

/* The last ones that the unwinder has missed in one thread. Start it at zero. */
struct known_links {
    struct stack_link links[KNOWN_LINK_COUNT];
    unsigned added;
};

/* Returns false if it knew such a link already. */
bool known_links_add(struct known_links *known, struct stack_link link);

struct other_stacks {
    struct snapshot *snapshot; /* has the stack in use */
    const struct known_links *known;
    uint64_t own_top;        /* of the stack that the thread started on, or 0 */
    bool has_frame_pointers; /* the program switches stacks, and those lead from one to the next */
    /* Adds the ranges of a stack to the snapshot, from so many bytes below an address. */
    void (*copy)(void *context, uint64_t address, size_t below);
    void *context;
    struct memory memory;
};

/* Has each of them copied. */
void other_stacks_copy(const struct other_stacks *stacks);
