/* Spreads one thread's CPU time over its running samples, in a recording without accounts.
 *
 * What a thread used while it was busy from one running sample to the next goes to the later one.
 * The rest is shared equally among a batch of its other running samples. Giving that to the next
 * one too would overrate long spells of work at the cost of the short ones before them. */
#pragma once

#include "lib/record/record.h"

/* Start it at zero. A key is the caller's name for a sample. */
struct cpu_spreader {
    uint64_t pending_us;
    uint64_t batch_us;
    GArray *batch; /* keys; NULL while empty */
    uint64_t last_time_us;
    uint32_t last_running_key;
    bool was_running;
};

struct cpu_creditor {
    void (*credit)(void *context, uint32_t key, uint64_t cpu_us);
    void *context;
};

void cpu_spreader_add(struct cpu_spreader *spreader, const struct record_sample *sample,
                      uint64_t time_us, uint32_t key, struct cpu_creditor creditor);

/* Credits all that is open, with cpu_us more, and changes nothing. What no sample can carry is
 * credited to the key 0. */
void cpu_spreader_settle(const struct cpu_spreader *spreader, uint64_t cpu_us,
                         struct cpu_creditor creditor);

/* Makes it as new. */
void cpu_spreader_clear(struct cpu_spreader *spreader);
