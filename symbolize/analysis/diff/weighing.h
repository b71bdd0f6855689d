/* Gives the nodes and functions of a comparison their times, run by run, and their noise. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* stack_nodes is as match_sides left it. The runs have their scales, and get the rest. */
void weigh_sides(struct comparison *comparison, uint32_t *const stack_nodes[SIDE_LIMIT],
                 double assumed_spread);
