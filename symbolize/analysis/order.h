/* Orders numbers, for sorting and ranking. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "lib/base/compare.h"

#define DESCENDING(left, right) COMPARE(right, left)

static inline int compare_fields(const void *left, const void *right, void *offset)
{
    return COMPARE(G_STRUCT_MEMBER(uint64_t, left, (size_t)offset),
                   G_STRUCT_MEMBER(uint64_t, right, (size_t)offset));
}

static inline int compare_fields_falling(const void *left, const void *right, void *offset)
{
    return -compare_fields(left, right, offset);
}

/* Stable sorts of an array of structs, by a field that must be a uint64_t. */
#define sort_rising(array, type, field)                                                            \
    g_array_sort_with_data(array, compare_fields, FIELD_AT(type, field))
#define sort_falling(array, type, field)                                                           \
    g_array_sort_with_data(array, compare_fields_falling, FIELD_AT(type, field))
#define FIELD_AT(type, field) _Generic(((type *)0)->field, uint64_t : (void *)offsetof(type, field))

/* The index of the first of the largest weights. It is 0 if all are 0. */
static inline uint32_t index_of_largest(const uint64_t *weights, uint32_t count)
{
    uint32_t largest = 0;
    for (uint32_t index = 1; index < count; index++)
        largest = weights[index] > weights[largest] ? index : largest;
    return largest;
}
