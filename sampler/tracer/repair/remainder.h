/* The calls that finish a transfer. */
#pragma once

#include "sampler/tracer/repair/transfer.h"

enum {
    LOAN_BYTES = 128
};

/* Bytes lent by the unused part of the thread's stack, for arguments that must lie in memory. */
struct loan {
    uint64_t address;
    uint8_t bytes[LOAN_BYTES];
    size_t used;
};

/* A call as its registers hold it. */
struct raw_call {
    int64_t number;
    uint64_t arguments[CALL_ARGUMENT_COUNT];
};

/* The same call again, for the next stretch of what is left. It sends no control data, and raises
 * no SIGPIPE where a flag can prevent that. False if the thread's memory cannot be read. */
bool remainder_transfer(const struct transfer *transfer, struct loan *loan, struct raw_call *call);

/* A poll that waits until the transfer's socket is ready, or until its deadline. */
struct raw_call remainder_wait(const struct transfer *transfer, struct loan *loan);
