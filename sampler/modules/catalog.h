/* Finds the file behind a mapping. Each is opened once, however many processes map it. */
#pragma once

#include <sys/types.h>

#include "sampler/modules/module.h"

/* Executable memory of a process. An address in the module is the process's less the bias. */
struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t bias;
    struct module *module;
};

struct catalog;

struct catalog *catalog_create(void);

/* Destroys every module too. */
void catalog_destroy(struct catalog *catalog);

/* A number that the catalog has not given out before, for struct code. */
uint64_t catalog_next_generation(struct catalog *catalog);

/* tid is any live thread of the process whose maps hold the entry. */
struct mapping catalog_resolve(struct catalog *catalog, pid_t tid, const struct maps_entry *entry);

enum presence {
    PRESENCE_CONFIRMED,
    PRESENCE_REFUTED, /* something else is there now, or nothing */
    PRESENCE_UNKNOWN, /* the module has no build ID to look for */
};

/* Looks for the module's build ID in the memory of the process. */
enum presence mapping_presence(const struct mapping *mapping, pid_t tid);
