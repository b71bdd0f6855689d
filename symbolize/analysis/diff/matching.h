/* Gives a comparison its functions and its tree, as yet without times. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* Also fills in the stack_nodes of both sides. Fails only beyond limit_frames. */
bool match_sides(struct comparison *comparison, GError **error);
