/* Running totals over a stream of records: how the sampling went, and where CPU time is going.
 * It reads no file, and its memory does not grow with the length of the stream.
 *
 * Part of symbolize/profile/. */
#pragma once

#include "lib/record/record.h"

struct sampling_totals {
    uint64_t duration_us;
    uint64_t interval_ns; /* as asked for */
    uint64_t ticks;
    uint64_t dropped_ticks;
    uint64_t samples;      /* one for each thread at each tick, also for an unchanged sleeper */
    uint64_t whole_stacks; /* of those samples */
    uint64_t threads;      /* ever seen */
    uint64_t live_threads;
    uint64_t cpu_us; /* of the target */
    uint64_t stops;
    uint64_t median_pause_ns;
    uint64_t worst_pause_ns;
    double overhead; /* the largest share of the duration for which any one thread was held */
    struct record_cost cost;
};

struct hot_function {
    char *name;   /* demangled, or module+0xOFFSET; not yet made printable */
    double share; /* of the target's CPU time, spent in the function itself */
};

struct tally;

struct tally *tally_create(void);
void tally_destroy(struct tally *tally);

/* The stream must be a valid one, as from the sampler or the reader. */
void tally_add(struct tally *tally, const struct record *record);

struct sampling_totals tally_totals(const struct tally *tally);

/* At most `limit` of struct hot_function, hottest first. The array owns the names. */
GArray *tally_hottest(const struct tally *tally, unsigned limit);
