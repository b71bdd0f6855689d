/* The modules of all processes. Each file is opened once, however many processes map it. */
#pragma once

#include "sampler/target/modules/mapping.h"

struct catalog;

struct catalog *catalog_create(void);

/* Destroys every module too. */
void catalog_destroy(struct catalog *catalog);

/* Returns a number that it has not returned before, and never 0. */
uint64_t catalog_next_generation(struct catalog *catalog);

/* A released file is looked for in the root directories of these processes. */
void catalog_add_process(struct catalog *catalog, pid_t pid);
void catalog_remove_process(struct catalog *catalog, pid_t pid);

/* Returns a module that passes the test and whose file can be read, or NULL. The test must not read
 * the file. */
struct module *catalog_find(struct catalog *catalog,
                            bool (*test)(const struct module *, const void *), const void *context);

/* Makes the mapping for an entry in the maps of process pid. tid is any live thread of the process.
 * header_address is where the start of the entry's file is mapped. If the file cannot be had, the
 * module is anonymous. */
struct mapping catalog_resolve(struct catalog *catalog, pid_t pid, pid_t tid,
                               const struct maps_entry *entry, uint64_t header_address);

/* Releases the files of the modules that are not in the set `mapped`. What was read from them is
 * kept, in case they are mapped again. */
void catalog_release(struct catalog *catalog, GHashTable *mapped);

/* Whether it has grown enough since the last sweep. */
bool catalog_needs_sweep(const struct catalog *catalog);

/* Destroys the modules that are not in the set `mapped`, except for the most recently used. */
void catalog_sweep(struct catalog *catalog, GHashTable *mapped);
