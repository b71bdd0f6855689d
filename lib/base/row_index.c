#include "lib/base/row_index.h"

#include <stdbool.h>
#include <string.h>

#include "lib/base/keyed_hash.h"

enum {
    FIRST_CAPACITY = 64
};

struct slot {
    uint32_t hash;
    uint32_t row; /* 0 in a free slot */
};

struct row_index {
    GArray *rows;
    size_t row_bytes;
    size_t key_bytes;
    struct slot *slots;
    size_t capacity; /* a power of two */
    size_t used;
};

GArray *rows_create(size_t row_bytes)
{
    return g_array_set_size(g_array_new(false, true, row_bytes), 1);
}

uint32_t rows_append(GArray *rows, const void *row)
{
    return g_array_append_vals(rows, row, 1)->len - 1;
}

struct row_index *row_index_create(GArray *rows, size_t key_bytes)
{
    struct row_index index = {
        .rows = rows,
        .row_bytes = g_array_get_element_size(rows),
        .key_bytes = key_bytes,
        .slots = g_new0(struct slot, FIRST_CAPACITY),
        .capacity = FIRST_CAPACITY,
    };
    return g_memdup2(&index, sizeof index);
}

void row_index_destroy(struct row_index *index)
{
    g_free(index->slots);
    g_free(index);
}

/* The slot of the row with this key, or else a free one. A NULL key matches no row. */
static struct slot *probe(const struct row_index *index, uint32_t hash, const void *key)
{
    for (size_t position = hash;; position++) {
        struct slot *slot = &index->slots[position & (index->capacity - 1)];
        if (slot->row == 0 ||
            (key && slot->hash == hash &&
             memcmp(index->rows->data + slot->row * index->row_bytes, key, index->key_bytes) == 0))
            return slot;
    }
}

static void grow(struct row_index *index)
{
    g_autofree struct slot *old_slots = index->slots;
    size_t old_capacity = index->capacity;
    index->capacity *= 2;
    index->slots = g_new0(struct slot, index->capacity);
    for (size_t position = 0; position < old_capacity; position++)
        if (old_slots[position].row)
            *probe(index, old_slots[position].hash, NULL) = old_slots[position];
}

uint32_t row_index_add(struct row_index *index, const void *row)
{
    if (index->used * 4 >= index->capacity * 3)
        grow(index);
    uint32_t hash = keyed_hash(row, index->key_bytes);
    struct slot *slot = probe(index, hash, row);
    if (slot->row == 0) {
        *slot = (struct slot){hash, rows_append(index->rows, row)};
        index->used++;
    }
    return slot->row;
}

void *row_index_get(struct row_index *index, const void *row)
{
    size_t number = row_index_add(index, row);
    return index->rows->data + number * index->row_bytes;
}
