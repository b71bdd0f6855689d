/* Finds the file behind a mapping. Each is opened once, however many processes map it. */
#pragma once

#include <sys/types.h>

#include "sampler/target/modules/module.h"

/* Executable memory of a process. An address in the module is the process's less the bias. */
struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t bias;
    struct module *module;
    uint64_t
        home_bias; /* of the module as a whole; the bias, unless this is a second view of code */
};

struct catalog;

struct catalog *catalog_create(void);

/* Destroys every module too. */
void catalog_destroy(struct catalog *catalog);

/* A number that the catalog has not given out before, for struct code. */
uint64_t catalog_next_generation(struct catalog *catalog);

/* The processes through whose roots a file may be found again. */
void catalog_add_process(struct catalog *catalog, pid_t pid);
void catalog_remove_process(struct catalog *catalog, pid_t pid);

/* A module that passes the test and whose file can be read, or NULL. The test must not read it. */
struct module *catalog_find(struct catalog *catalog,
                            bool (*test)(const struct module *, const void *), const void *context);

/* tid is any live thread of the process pid, whose maps hold the entry. header_address is where the
 * start of the entry's file is mapped. */
struct mapping catalog_resolve(struct catalog *catalog, pid_t pid, pid_t tid,
                               const struct maps_entry *entry, uint64_t header_address);

/* Lets go of the files of the modules that are not in the set `mapped`. What was read from them is
 * kept for when they are mapped again. */
void catalog_release(struct catalog *catalog, GHashTable *mapped);

bool catalog_needs_sweep(const struct catalog *catalog);

/* Destroys the modules that are not in the set `mapped`, except for the few used last. */
void catalog_sweep(struct catalog *catalog, GHashTable *mapped);
