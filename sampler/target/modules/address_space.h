/* The executable mappings of one program in one process, as last read. */
#pragma once

#include "sampler/target/modules/jit_names.h"
#include "sampler/target/modules/module_cache.h"

struct address_space {
    struct module_cache *modules;
    pid_t pid;
    struct memory memory; /* through a thread that was alive lately; the main one may have exited */
    const struct architecture *architecture;
    uint64_t initial_sp; /* tells this program from one that the process may exec later */
    /* struct mapping, by address. A change replaces the array, so a reference keeps the old one. */
    GArray *mappings;
    uint64_t generation; /* of the mappings: never 0, and unique among all address spaces */
    int64_t read_ns;
    int64_t next_idle_read_ns; /* before this, the maps are read only on proof of a change */
    struct jit_names *jit_names;
    uint64_t vm_code_start, vm_code_end; /* of a virtual machine, once a sample has shown them */
    bool seemed_outdated;                /* has_unmapped_files was true at the last check */
};

/* dead is NULL for a live process. */
struct address_space *address_space_create(struct module_cache *modules, pid_t pid,
                                           const struct dead_process *dead,
                                           const struct architecture *architecture,
                                           uint64_t initial_sp);
void address_space_destroy(struct address_space *space);

/* Returns NULL outside every mapping. The result is valid until the mappings change. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/* Returns up to length bytes of a mapping's code. They lie in the module's file if it has one, and
 * are otherwise read from the process into the buffer. */
struct memory_range address_space_read_code(const struct address_space *space,
                                            const struct mapping *mapping, uint64_t address,
                                            uint8_t *buffer, size_t length);

/* Reads the mappings again, and returns whether they changed. Once the program is gone, the last
 * known mappings stay. */
bool address_space_refresh(struct address_space *space);

/* The same, for when no earlier stack is left to unwind. A program that is gone loses its mappings.
 */
void address_space_prune(struct address_space *space);

/* Whether any mapping overlaps this range. */
bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end);

/* The mapping must overlap no other. */
void address_space_add(struct address_space *space, const struct mapping *mapping);

/* Whether an array of mappings has this very one. */
bool mappings_contain(const GArray *mappings, const struct mapping *mapping);
