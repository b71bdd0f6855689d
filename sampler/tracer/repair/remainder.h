/* Builds the system calls that finish a transfer which a stop has cut short. */
#pragma once

#include "sampler/tracer/repair/transfer.h"

/* The same call again, for the next part of what is left. It sends no control data, and raises no
 * SIGPIPE where a flag can prevent that. Returns false if the thread's memory cannot be read. */
bool remainder_transfer(const struct transfer *transfer, struct call_memory *memory,
                        struct raw_call *call);

/* A call that waits until the transfer's socket is ready, or until its deadline. */
struct raw_call remainder_wait(const struct transfer *transfer, struct call_memory *memory);
