/* Groups of ranks that behave alike: they work about as long, and in the same functions. */
#pragma once

#include "symbolize/analysis/ranks/job.h"

struct rank_group {
    GArray *rows;      /* of uint32_t, rising */
    uint32_t function; /* in which its ranks worked the most; 0 if that is not known */
};

/* Of struct rank_group, which the array owns, in the order of their first ranks. The straggler is
 * only ever grouped with ranks that are nearer to it than to any other group. */
GArray *group_ranks(const struct job *job, uint32_t straggler_row);
