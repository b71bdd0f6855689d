/* Which modules of two profiles are builds of the same thing. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* Modules belong together by their names, less a library's version, or else by their build IDs.
 * Programs that are then still on one side only are taken for one that was renamed. Returns how
 * many families there are, and gives each side its modules' families, from 0, to be freed with
 * g_free. */
uint32_t find_module_families(struct profile *const profiles[SIDE_LIMIT],
                              uint32_t *families[SIDE_LIMIT]);
