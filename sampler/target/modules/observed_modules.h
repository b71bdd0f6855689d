/* What was mapped under a stack at the moment it was taken. The stack is unwound later, when
 * another module may lie at the same address, so a module counts only where the sample
 * observed it. */
#pragma once

#include "sampler/target/modules/module_cache.h"

enum {
    OBSERVED_ID_BYTES = 32
};

/* Of one executable mapping. */
struct observed_module {
    uint64_t start, end, file_offset;
    uint64_t inode;  /* identifies a module without a build ID */
    size_t id_bytes; /* 0 for such a one; a longer ID is cut */
    uint8_t id[OBSERVED_ID_BYTES];
};

struct observed_modules {
    int64_t taken_ns;
    int64_t taken_unix_ns; /* by the coarse clock that stamps files */
    unsigned count;
    const struct observed_module *seen;
};

/* Whether the mapping, which holds address, is what was there at the time. */
bool observed_modules_confirm(const struct observed_modules *observed,
                              const struct mapping *mapping, uint64_t address);

/* Makes the mapping that was observed from a module with its build ID, which another process may
 * have had opened. False if there is none. */
bool observed_module_place(const struct observed_module *seen, struct module_cache *modules,
                           struct mapping *mapping);
