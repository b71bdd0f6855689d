/* When the modules of a process took over addresses from one another. A stack is unwound a while
 * after it was taken, and by then another module may lie where one of its frames was. */
#pragma once

#include "sampler/modules/catalog.h"

struct tenancy;

struct tenancy *tenancy_create(void);
void tenancy_destroy(struct tenancy *tenancy);

/* Takes note of a mapping that has just been found. */
void tenancy_add(struct tenancy *tenancy, const struct mapping *mapping, int64_t now_ns);

/* Whether an address may have had another module at taken_ns than the one that it has now. */
bool tenancy_in_doubt(const struct tenancy *tenancy, uint64_t address, int64_t taken_ns,
                      int64_t now_ns);
