#include "sampler/unwind/runtimes/java/cache.h"

#include "sampler/target/memory.h"

enum {
    MAX_CACHE_BYTES = 24 << 20,
    ALLOCATION_OVERHEAD_BYTES = 32,
};

struct java_fact {
    struct java_fact *next;
    uint64_t address;
    size_t length;
    uint8_t bytes[]; /* as they were, and then room to read them again */
};

void java_cache_init(struct java_cache *cache)
{
    *cache = (struct java_cache){
        .methods = g_hash_table_new(NULL, NULL),
        .blobs = g_hash_table_new(NULL, NULL),
        .sites = g_hash_table_new(NULL, NULL),
        .allocations = g_ptr_array_new_with_free_func(g_free),
        .used = g_ptr_array_new(),
    };
}

void java_cache_deinit(struct java_cache *cache)
{
    g_hash_table_unref(cache->methods);
    g_hash_table_unref(cache->blobs);
    g_hash_table_unref(cache->sites);
    g_ptr_array_unref(cache->allocations);
    g_ptr_array_unref(cache->used);
}

static void *keep(struct java_cache *cache, void *allocation, size_t bytes)
{
    g_ptr_array_add(cache->allocations, allocation);
    cache->bytes += bytes + ALLOCATION_OVERHEAD_BYTES;
    return allocation;
}

void *java_cache_allocate(struct java_cache *cache, size_t bytes)
{
    return keep(cache, g_malloc0(bytes), bytes);
}

const char *java_cache_take_text(struct java_cache *cache, char *text)
{
    return keep(cache, text, strlen(text));
}

void java_cache_add_fact(struct java_cache *cache, struct java_entry *entry, uint64_t address,
                         const void *bytes, size_t length)
{
    struct java_fact *fact = java_cache_allocate(cache, sizeof *fact + 2 * length);
    *fact = (struct java_fact){entry->facts, address, length};
    memcpy(fact->bytes, bytes, length);
    entry->facts = fact;
}

static void begin_round(struct java_cache *cache)
{
    cache->round++;
    g_ptr_array_set_size(cache->used, 0);
}

void java_cache_begin(struct java_cache *cache, uint32_t sample_collections)
{
    if (cache->bytes > MAX_CACHE_BYTES) {
        java_cache_deinit(cache);
        java_cache_init(cache);
    }
    cache->sample_collections = sample_collections;
    begin_round(cache);
}

void java_cache_use(struct java_cache *cache, struct java_entry *entry)
{
    if (entry->round != cache->round)
        g_ptr_array_add(cache->used, entry);
    entry->round = cache->round;
}

bool java_cache_may_be_newer(const struct java_cache *cache, const struct java_entry *entry)
{
    return entry->is_confirmed && (int32_t)(entry->collections - cache->sample_collections) > 0;
}

static void add_piece(GArray *local, GArray *remote, void *buffer, uint64_t address, size_t length)
{
    g_array_append_vals(local, &(struct iovec){buffer, length}, 1);
    g_array_append_vals(remote, &(struct iovec){(void *)address, length}, 1);
}

bool java_cache_confirm(struct java_cache *cache, struct memory memory,
                        uint64_t collections_address)
{
    g_autoptr(GArray) local = g_array_new(false, false, sizeof(struct iovec));
    g_autoptr(GArray) remote = g_array_new(false, false, sizeof(struct iovec));
    struct java_entry **entries = (struct java_entry **)cache->used->pdata;
    for (unsigned index = 0; index < cache->used->len; index++)
        for (struct java_fact *fact = entries[index]->facts; fact; fact = fact->next)
            add_piece(local, remote, fact->bytes + fact->length, fact->address, fact->length);
    uint32_t collections = 0;
    add_piece(local, remote, &collections, collections_address, sizeof collections);
    memory_read_pieces(memory, (void *)local->data, (void *)remote->data, local->len);

    bool is_good = true;
    for (unsigned index = 0; index < cache->used->len; index++) {
        struct java_entry *entry = entries[index];
        for (const struct java_fact *fact = entry->facts; fact; fact = fact->next)
            entry->is_stale |= memcmp(fact->bytes, fact->bytes + fact->length, fact->length) != 0;
        bool is_new = !entry->is_confirmed;
        entry->is_confirmed = true;
        entry->collections = is_new ? collections : entry->collections;
        is_good &= !entry->is_stale && !(is_new && java_cache_may_be_newer(cache, entry));
    }
    begin_round(cache);
    return is_good;
}
