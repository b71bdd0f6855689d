/* Running threads that are better not stopped just now. Their CPU time is counted all the same. */
#pragma once

#include "sampler/tracer/roster.h"

struct restraint {
    int64_t interval_ns;
    bool privileged; /* a set-uid program keeps its privilege under this tracer */
    bool spare_main_thread;
    struct outbox *outbox;
};

void restraint_init(struct restraint *restraint, const struct sampler_options *options,
                    struct outbox *outbox);

/* Removes them from an array of threads. A sleeper among them is sampled where it lies. */
void restraint_apply(const struct restraint *restraint, struct roster *roster, GPtrArray *runners);

/* For what can change within microseconds. Ask it just before the seize. */
bool restraint_forbids_now(struct outbox *outbox, struct thread *thread);
