/* Which modules of two profiles are builds of the same thing. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* Families are numbered from 0. */
struct module_families {
    uint32_t *of_module[SIDE_LIMIT];
    uint32_t count;
};

/* Modules belong together by their names, less a library's version, or else by their build IDs.
 * Programs that are then still on one side only are taken for one that was renamed. */
void module_families_init(struct module_families *families,
                          struct profile *const profiles[SIDE_LIMIT]);
void module_families_deinit(struct module_families *families);
