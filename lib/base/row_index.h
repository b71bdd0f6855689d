/* A hash index that keeps the rows of an array distinct. It costs about 16 bytes a row, where a
 * GHashTable would need an allocation for each of millions of stacks. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct row_index;

/* A row's key is its first key_bytes, which must hold no padding. Row 0 stands for none: it must
 * be in rows already, and is never found. rows must outlive the index. */
struct row_index *row_index_create(GArray *rows, size_t key_bytes);
void row_index_destroy(struct row_index *index);

typedef struct row_index RowIndex; /* g_autoptr needs a name of one word */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowIndex, row_index_destroy)

/* The number of the row that has the same key as row, which is appended if there is none. */
uint32_t row_index_add(struct row_index *index, const void *row);

/* The same row itself, which moves when the array grows. */
void *row_index_get(struct row_index *index, const void *row);

/* An array that holds row 0, and fills new rows with zeros. */
GArray *rows_create(size_t row_bytes);

/* Appends a row and returns its number. */
uint32_t rows_append(GArray *rows, const void *row);
