/* Made-up recordings of the ranks of an MPI job. */
#pragma once

#include "tests/support/synthetic.h"

/* A recording at 100 Hz of one rank, which begins so many ticks after those of synthetic_begin. It
 * has process 1, whose PID is 1000 more than the rank, and that has thread 1. */
struct synthetic *rank_begin(const char *path, unsigned rank, unsigned late_ticks);

/* What thread 1 does, as in "main;solve=30 main;MPI_Barrier;poll=10": so many ticks on each stack.
 * It sleeps on one that starts with ".", and has no core on one that starts with "?". An empty one
 * is no stack. */
void rank_act(struct synthetic *recording, const char *script);

/* A whole recording of that, named rankN.rec. */
void record_rank(unsigned rank, const char *script);
