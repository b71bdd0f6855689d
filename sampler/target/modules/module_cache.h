/* The modules of all processes. Each file is opened once, however many processes map it. */
#pragma once

#include "sampler/target/modules/mapping.h"

struct module_cache;

struct module_cache *module_cache_create(void);

/* Destroys every module too. */
void module_cache_destroy(struct module_cache *cache);

/* Returns a number that it has not returned before, and never 0. */
uint64_t module_cache_next_generation(struct module_cache *cache);

/* A released file is looked for in the root directories of these processes. */
void module_cache_add_process(struct module_cache *cache, pid_t pid);
void module_cache_remove_process(struct module_cache *cache, pid_t pid);

/* Returns a module that passes the test and whose file can be read, or NULL. The test must not read
 * the file. */
struct module *module_cache_find(struct module_cache *cache,
                                 bool (*test)(const struct module *, const void *),
                                 const void *context);

/* A new array of all its modules, which stay the cache's. */
GPtrArray *module_cache_list(const struct module_cache *cache);

/* Makes the mapping for an entry in the maps of process pid. If the file cannot be had, the module
 * is anonymous. */
struct mapping module_cache_resolve(struct module_cache *cache, pid_t pid, struct memory memory,
                                    const struct code_entry *code);

/* Releases the files of the modules that are not in the set `mapped`. What was read from them is
 * kept, in case they are mapped again. */
void module_cache_release(struct module_cache *cache, GHashTable *mapped);

/* Whether it has grown enough since the last sweep. */
bool module_cache_needs_sweep(const struct module_cache *cache);

/* Destroys the modules that are not in the set `mapped`, except for the most recently used. */
void module_cache_sweep(struct module_cache *cache, GHashTable *mapped);
