/* Sees which modules lie under a stack, while its thread is still and so keeps them loaded. */
#pragma once

#include "sampler/modules/sighting.h"
#include "sampler/tracer/roster.h"

struct witness;

/* Reads where the modules of the thread's process are, if that may have changed. Call it after the
 * thread was surveyed, and never during a stop. */
void witness_prepare(const struct thread *thread);

/* For when a stack of that time had a module that was not sighted. Tells whether a new one would
 * be seen differently. */
bool witness_reconsider(const struct thread *thread, int64_t taken_ns);

/* Takes note of each module that one of these words points into, or of all where that is quicker.
 * It does not allocate. */
void witness_scan(struct witness *witness, const void *words, size_t bytes, unsigned word_bytes);

/* Writes a sighting of each module noted since the last call, and returns how many. It does not
 * allocate, and touches no file system but procfs. */
unsigned witness_testify(struct witness *witness, pid_t tid, struct sighting *sightings);

void witness_destroy(struct witness *witness);

enum {
    WITNESS_MAX_SIGHTINGS = 1024 /* under one stack */
};
