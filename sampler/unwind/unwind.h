/* The cached unwinder: a pure function of registers, stack bytes and code. */
#pragma once

#include "sampler/unwind/code.h"

struct call_stack {
    enum stack_end end;
    bool left_known_code; /* it ended at an address outside every known mapping */
    unsigned depth;
    uint64_t addresses[RECORD_MAX_STACK_DEPTH]; /* innermost first, each as a location's address */
};

struct rule_cache;

struct rule_cache *rule_cache_create(void);
void rule_cache_destroy(struct rule_cache *cache);

void unwind(const struct snapshot *snapshot, const struct code *code, struct rule_cache *cache,
            struct call_stack *stack);
