/* The weights of one thread in a recording without accounts, as format 1 is. Such a recording must
 * always give the same figures, so nothing here is to be improved.
 *
 * A sample's wall time is its duration. Its waiting time is the same, or for a running sample the
 * wait for a core until the next one, if that runs too.
 *
 * CPU time that a thread used while it was busy from one running sample to the next goes to the
 * later one. The rest is shared equally among a batch of its other running samples. Giving that to
 * the next one too would overrate long spells of work at the cost of the short ones before them. */
#pragma once

#include "symbolize/profile/profile.h"

/* Starts with only the first two set. The thread is of the profile's last recording. */
struct legacy_weights {
    struct profile *profile;
    uint32_t thread;
    uint32_t last_sample; /* these two are rows of the profile's samples */
    uint32_t last_running_sample;
    uint64_t pending_us; /* CPU time since the last running sample */
    uint64_t batch_us;
    GArray *batch; /* of rows; NULL while it is empty */
};

/* Appends the record's row, which has its time but no weights yet. */
void legacy_weights_add(struct legacy_weights *weights, const struct record_sample *sample,
                        const struct profile_sample *row);

/* cpu_us is what the thread used since its last sample. Frees what the weights hold. */
void legacy_weights_end(struct legacy_weights *weights, uint64_t cpu_us, uint64_t end_unix_us);
