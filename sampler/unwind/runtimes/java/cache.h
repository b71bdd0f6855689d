/* Keeps what has been read of a JVM's methods and code. HotSpot frees both, and puts others at the
 * same addresses. So each entry keeps the bytes that identify it, and the entries that a walk has
 * used are compared with the process afterwards, all at once. */
#pragma once

#include "sampler/target/memory.h"
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* It is the first member of what is cached. */
struct java_entry {
    struct java_fact *facts;
    uint64_t round;       /* in which it was last used */
    bool is_confirmed;    /* once at least */
    uint32_t collections; /* that had begun when it was first confirmed */
    bool is_stale;
};

struct java_cache {
    GHashTable *methods, *blobs, *sites; /* by address */
    GPtrArray *allocations;
    size_t bytes;
    GPtrArray *used; /* entries, in this round */
    uint64_t round;
    uint32_t sample_collections; /* that had begun at the moment of the sample */
};

void java_cache_init(struct java_cache *cache);
void java_cache_deinit(struct java_cache *cache);

/* Zeroed memory, which lasts until java_cache_begin finds the cache full. */
void *java_cache_allocate(struct java_cache *cache, size_t bytes);
const char *java_cache_take_text(struct java_cache *cache, char *text);

/* Notes that the entry holds only while these bytes are at that address. */
void java_cache_add_fact(struct java_cache *cache, struct java_entry *entry, uint64_t address,
                         const void *bytes, size_t length);

/* Begins the first round for a sample. */
void java_cache_begin(struct java_cache *cache, uint32_t sample_collections);

/* Has the entry checked at the end of this round. */
void java_cache_use(struct java_cache *cache, struct java_entry *entry);

/* What is on a stack can be freed only by a garbage collection that begins later. So an entry that
 * was first read after such a one may have replaced what the sample saw. */
bool java_cache_may_be_newer(const struct java_cache *cache, const struct java_entry *entry);

/* Ends a round. False if it used an entry that proves stale or may be newer than the sample, so
 * that the walk must be done again. The last address is that of the count of collections. */
bool java_cache_confirm(struct java_cache *cache, struct memory memory,
                        uint64_t collections_address);
