/* Spreads one thread's CPU time as a report does, but holds only one batch of its samples. */
#pragma once

#include "symbolize/profile/weights/history.h"

/* A key is the caller's name for a sample. What no sample can carry is credited to the key 0. */
struct cpu_credits {
    void (*add)(void *context, uint32_t key, uint64_t cpu_us);
    void *context;
};

struct cpu_batch;

struct cpu_batch *cpu_batch_create(const struct stream_clock *clock);
void cpu_batch_destroy(struct cpu_batch *batch);

void cpu_batch_add(struct cpu_batch *batch, const struct record_sample *sample, uint32_t key,
                   const struct stream_clock *clock, struct cpu_credits credits);

/* Credits all that is open, with cpu_us more, and changes nothing. */
void cpu_batch_settle(const struct cpu_batch *batch, uint64_t cpu_us, struct cpu_credits credits);
