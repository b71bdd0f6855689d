/* Finds the innermost of nested address ranges. Each range has a value above 0. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Release it with g_array_unref. */
GArray *range_index_create(void);

/* Adds a range that starts no earlier than any other. The index stays ready for lookups. */
void range_index_append(GArray *index, uint64_t start, uint64_t end, uint32_t value);

/* Adds a range in any order. Give outer ranges lower values, and call
 * range_index_sort before the next lookup. */
void range_index_add(GArray *index, uint64_t start, uint64_t end, uint32_t value);
void range_index_sort(GArray *index);

/* The value at address, or 0. */
uint32_t range_index_find(const GArray *index, uint64_t address);
