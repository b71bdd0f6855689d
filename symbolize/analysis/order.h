/* Orders numbers, for sorting and ranking. */
#pragma once

#include <stdint.h>

/* What a comparison function returns for two numbers. Keys can be chained with `?:`. */
#define ASCENDING(left, right) (((left) > (right)) - ((left) < (right)))
#define DESCENDING(left, right) ASCENDING(right, left)

/* The index of the first of the largest weights. It is 0 if all are 0. */
static inline uint32_t index_of_largest(const uint64_t *weights, uint32_t count)
{
    uint32_t largest = 0;
    for (uint32_t index = 1; index < count; index++)
        largest = weights[index] > weights[largest] ? index : largest;
    return largest;
}
