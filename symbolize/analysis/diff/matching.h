/* Gives a comparison its functions and its tree, as yet without times. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* Fills stack_nodes, for each side, with the node of every stack that has weight. The caller frees
 * them with g_free, also after a failure. */
bool match_sides(struct comparison *comparison, uint32_t *stack_nodes[SIDE_LIMIT], GError **error);
