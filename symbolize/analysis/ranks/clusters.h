/* Groups of ranks that behave alike: they work about as long, and in the same functions. */
#pragma once

#include "symbolize/analysis/ranks/job.h"

enum {
    MAX_GROUPS = 32 /* keeps the cost in proportion to the number of ranks */
};

/* Gives each rank its group, and returns how many there are. They are in the order of their first
 * ranks. The straggler is only ever grouped with ranks that are nearer to it than to any other
 * group. functions gets, by group, the one in which its ranks worked the most, or 0 if that is not
 * known. */
unsigned group_ranks(struct job *job, uint32_t straggler_row, uint32_t functions[MAX_GROUPS + 1]);
