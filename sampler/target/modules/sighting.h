/* What was mapped under a stack at the moment it was taken. The stack is unwound later, when
 * another module may lie at the same address, so a module counts only where a sighting bears it
 * out. */
#pragma once

#include "sampler/target/modules/module_cache.h"

enum {
    SIGHTING_ID_BYTES = 32
};

/* Of one executable mapping. */
struct sighting {
    uint64_t start, end, file_offset;
    uint64_t inode;  /* identifies a module without a build ID */
    size_t id_bytes; /* 0 for such a one; a longer ID is cut */
    uint8_t id[SIGHTING_ID_BYTES];
};

struct testimony {
    int64_t taken_ns;
    int64_t taken_unix_ns; /* by the coarse clock that stamps files */
    unsigned count;
    const struct sighting *sightings;
};

/* Whether the mapping, which holds address, is what was there at the time. */
bool testimony_confirms(const struct testimony *testimony, const struct mapping *mapping,
                        uint64_t address);

/* Makes the mapping that was sighted from a module with its build ID, which another process may
 * have had opened. False if there is none. */
bool sighting_place(const struct sighting *sighting, struct module_cache *modules,
                    struct mapping *mapping);
