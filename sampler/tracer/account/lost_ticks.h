/* Makes up for the ticks that find a thread on its way into a short sleep.
 *
 * The stopper gets the core when such a thread blocks. If the thread is woken within some tens of
 * microseconds, as by a fast disk, it is gone before the stopper has found it, and nothing shows
 * that it was there. No other tick is lost in this way. So where a thread has used clearly more CPU
 * time than its running samples stand for, and the kernel's count of its system time agrees, the
 * rest belongs to the calls in which it has been seen to block. Their samples get longer periods.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Page faults have bit 0. Calls with higher numbers share the bits of other calls. */
    BLOCKING_CALL_BITS = 512
};

/* The totals of one thread, or of all, since it was first found running in a call that blocks. */
struct sample_totals {
    double cpu_ns, kernel_ns; /* by the kernel's accounts */
    double sampled_ns;        /* the periods of the running samples; */
    double sampled_kernel_ns; /* of those in any call or fault; */
    double blocking_ns;       /* and of those in one that blocks */
    double made_up_ns;        /* what was added to these */
    double samples;
};

struct lost_ticks {
    uint64_t blocking_calls[BLOCKING_CALL_BITS / 64];
    struct sample_totals totals;
};

/* What one sample adds. */
struct sampled_time {
    int64_t cpu_ns, kernel_ns; /* what the accounts have gained since the one before */
    int64_t period_ns;         /* 0 unless it found the thread on a core */
    bool in_kernel;
    long call_number; /* if so; -1 for a page fault */
};

void lost_ticks_note_block(struct lost_ticks *thread, long call_number);

/* Returns what is to be added to the sample's period. */
int64_t lost_ticks_add(struct lost_ticks *thread, struct sample_totals *all,
                       struct sampled_time sample);
