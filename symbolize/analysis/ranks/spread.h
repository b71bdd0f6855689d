/* How each function's time is spread over the ranks. */
#pragma once

#include "symbolize/analysis/ranks/job.h"

struct spread {
    uint32_t function; /* as charged_function gives it */
    uint32_t call;     /* its frame, if it is a call to MPI */
    uint64_t total_us;
    uint64_t least_us;
    uint64_t most_us;
    uint32_t least_row; /* the first of equals */
    uint32_t most_row;
};

/* Of struct spread, by falling maximum. All threads of a rank count. */
GArray *function_spreads(const struct job *job, const struct selection *selection);
