/* A range of executable memory in a process, and checks of whether the process still has it. */
#pragma once

#include <sys/types.h>

#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/module.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t bias; /* an address in the module is the process's less this */
    struct module *module;
    /* The bias of the module as a whole. It differs only if this maps some code a second time. */
    uint64_t load_bias;
    uint64_t file_start, file_end; /* as in struct code_entry */
};

/* Makes the mapping of a module that a line of the process's maps describes. Returns false if the
 * module cannot be what is mapped there. */
bool mapping_from_entry(struct mapping *mapping, struct module *module, struct memory memory,
                        const struct code_entry *code);

/* The name of the link to the mapped file, under /proc/TID. Free it with g_free. */
char *mapping_link(uint64_t start, uint64_t end);

/* Whether the process still maps a file of the module's name there. It touches no file system. */
bool mapping_has_same_path(const struct mapping *mapping, pid_t tid);

/* In order from the best to the worst. */
enum mapping_state {
    MAPPING_CURRENT,
    MAPPING_UNKNOWN,
    MAPPING_PATH_CHANGED, /* the path leads to another file, which may or may not be mapped */
    MAPPING_GONE,         /* something else is mapped there now, or nothing */
};

/* Looks for the module's fingerprint in the memory of the process. For a module without a build ID,
 * it also checks that the same file is mapped, and that the file is unchanged. */
enum mapping_state mapping_verify(const struct mapping *mapping, struct memory memory);
