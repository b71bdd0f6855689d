/* The executable mappings of one program in one process, as last read. */
#pragma once

#include "sampler/target/modules/catalog.h"
#include "sampler/target/modules/perf_map.h"
#include "sampler/target/modules/sighting.h"
#include "sampler/unwind/unwind.h"

struct address_space {
    struct catalog *catalog;
    pid_t pid;
    pid_t tid; /* of a thread that was lately alive, as the main one need not be */
    const struct architecture *architecture;
    uint64_t initial_sp; /* tells this program from one that the process may exec later */
    GArray *mappings;    /* struct mapping, by address */
    struct code code;    /* answers the unwinder from these mappings */
    int64_t read_ns, next_idle_read_ns;
    struct perf_map *perf_map;
    bool seemed_outdated; /* at the last look for files that it no longer maps */
};

struct address_space *address_space_create(struct catalog *catalog, pid_t pid,
                                           const struct architecture *architecture,
                                           uint64_t initial_sp);
void address_space_destroy(struct address_space *space);

/* NULL outside every mapping. Valid until the next refresh. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/* Reads the mappings again, and tells whether they changed. The old array is left as it was, for
 * whoever holds a reference. Once the program is gone the last known mappings stay. */
bool address_space_refresh(struct address_space *space);

/* The same, for when no stack of an earlier time is still to come: a program that is gone loses its
 * mappings. */
void address_space_prune(struct address_space *space);

/* Nothing announces dlopen or dlclose. This refreshes if a stack gives cause to, which it does at
 * most once, and returns false if the mappings changed: the stack must then be unwound again.
 * Otherwise it cuts the stack at the first frame whose module the testimony does not confirm, and
 * brings the perf map up to date if the stack has generated code. */
bool address_space_settle(struct address_space *space, const struct testimony *testimony,
                          struct call_stack *stack);

/* Whether an array of mappings has this very one. */
bool mappings_contain(const GArray *mappings, const struct mapping *mapping);
