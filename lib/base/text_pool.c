#include "lib/base/text_pool.h"

#include <glib.h>
#include <string.h>

#include "lib/base/keyed_hash.h"

struct text_pool {
    GStringChunk *storage;
    GHashTable *texts;
};

static guint hash_text(const void *text)
{
    return keyed_hash(text, strlen(text));
}

struct text_pool *text_pool_create(void)
{
    struct text_pool *pool = g_new(struct text_pool, 1);
    pool->storage = g_string_chunk_new(1 << 16);
    pool->texts = g_hash_table_new(hash_text, g_str_equal);
    return pool;
}

void text_pool_destroy(struct text_pool *pool)
{
    g_hash_table_unref(pool->texts);
    g_string_chunk_free(pool->storage);
    g_free(pool);
}

const char *text_pool_add(struct text_pool *pool, const char *text)
{
    char *copy = g_hash_table_lookup(pool->texts, text);
    if (!copy) {
        copy = g_string_chunk_insert(pool->storage, text);
        g_hash_table_add(pool->texts, copy);
    }
    return copy;
}

const char *text_pool_take(struct text_pool *pool, char *text)
{
    const char *copy = text_pool_add(pool, text);
    g_free(text);
    return copy;
}
