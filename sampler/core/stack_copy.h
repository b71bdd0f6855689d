/* Copies the stacks of a core's threads into snapshots. It begins with a small window, and copies
 * more where the unwinder has asked for it. */
#pragma once

#include "sampler/core/core.h"
#include "sampler/unwind/raw_sample.h"

struct stack_copier {
    const struct core *core;
    bool switches_stacks; /* as in struct feedback */
    uint64_t unspent_bytes;
    /* Of the thread at hand: */
    const struct core_thread *thread;
    struct snapshot *snapshot;
    size_t window_bytes;
    bool was_limited; /* a larger window would copy more */
    uint64_t links[SNAPSHOT_MAX_RANGES];
    unsigned link_count;
    GPtrArray *buffers;
};

void stack_copier_init(struct stack_copier *copier, const struct core *core, bool switches_stacks);
void stack_copier_deinit(struct stack_copier *copier);

/* The snapshot is valid until the next call of either. */
void stack_copier_begin(struct stack_copier *copier, const struct core_thread *thread,
                        struct snapshot *snapshot);

/* Makes that snapshot again. False, and it stays as it is, if nothing would be gained. */
bool stack_copier_improve(struct stack_copier *copier, const struct feedback *feedback);
