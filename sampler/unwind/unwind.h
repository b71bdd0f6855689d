/* The cached unwinder: a pure function of registers, stack bytes and code. */
#pragma once

#include "sampler/unwind/code.h"

struct call_stack {
    enum stack_end end;
    bool left_known_code; /* it ended at an address outside every known mapping */
    bool met_stack_switch;
    uint64_t missed_frame;   /* where a switch of stacks that could not be followed led, or 0 */
    bool outermost_in_doubt; /* which module its last address was in is not known */
    uint64_t highest_sp[SNAPSHOT_MAX_RANGES]; /* of a frame in each range, or 0 */
    unsigned depth;
    uint64_t addresses[RECORD_MAX_STACK_DEPTH]; /* innermost first, each as a location's address */
};

static inline void call_stack_clear(struct call_stack *stack)
{
    memset(stack, 0, offsetof(struct call_stack, addresses));
}

struct rule_cache;

struct rule_cache *rule_cache_create(void);
void rule_cache_destroy(struct rule_cache *cache);

void unwind(const struct snapshot *snapshot, const struct code *code, struct rule_cache *cache,
            struct call_stack *stack);
