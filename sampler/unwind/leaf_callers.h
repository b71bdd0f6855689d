/* Finds who may have called a function whose return address is still in the link register. procfs
 * does not give that register, and the stack does not have it.
 *
 * But the caller has saved its own return address, which follows a call that names the caller. If
 * that function has a call that leads to the leaf, it is a candidate. The unwinder tries each. */
#pragma once

#include "sampler/unwind/code.h"

enum {
    MAX_LEAF_CALLERS = 16,
    /* `start_routine` of a thread's descriptor lies in this range above its robust list. */
    THREAD_FUNCTION_OFFSET = 0x348,
    THREAD_FUNCTION_RANGE_BYTES = 40,
};

struct leaf_caller {
    uint64_t entry;
    uint64_t link;          /* the return address of its first call of the leaf */
    bool has_several_calls; /* of the leaf */
    /* What the stack must look like with it. Each is 0 if it may be anything. */
    uint64_t own_return_address;
    unsigned depth;
};

struct leaf_callers {
    unsigned count; /* 0 also if there are too many */
    struct leaf_caller all[MAX_LEAF_CALLERS];
};

struct leaf_cache;

struct leaf_cache *leaf_cache_create(void);
void leaf_cache_destroy(struct leaf_cache *cache);

/* Those that a return address near the stack pointer names. */
struct leaf_callers leaf_callers_on_stack(const struct snapshot *snapshot, const struct code *code,
                                          struct leaf_cache *cache);

/* glibc calls main and a thread's function through a pointer, so no return address names them. But
 * it keeps that pointer at the top of the stack. */
struct leaf_callers leaf_callers_at_start(const struct snapshot *snapshot, const struct code *code,
                                          struct leaf_cache *cache);
