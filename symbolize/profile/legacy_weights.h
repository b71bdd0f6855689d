/* The weights of one thread in a recording without accounts, as format 1 is. Such a recording must
 * give the same figures for ever, so nothing here is to be improved.
 *
 * A sample's wall time is its duration. Its waiting time is the same, or for a running sample the
 * wait for a core until the next one, if that runs too. */
#pragma once

#include "symbolize/profile/cpu_spreader.h"
#include "symbolize/profile/profile.h"

/* Starts with only the first two set. */
struct legacy_weights {
    struct profile *profile;
    uint32_t thread;
    uint32_t last_sample;
    struct cpu_spreader cpu; /* keyed by rows of the profile's samples */
};

/* Appends the record's row, which has its time but no weights yet. */
void legacy_weights_add(struct legacy_weights *weights, const struct record_sample *sample,
                        const struct profile_sample *row);

/* The thread's row must have its end. Frees what the weights hold. */
void legacy_weights_end(struct legacy_weights *weights, uint64_t cpu_us);
