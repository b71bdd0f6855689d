/* Counts values of any size in fixed memory, each to within 1%. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 6, /* each doubling is split into 64 buckets */
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

/* All zeros is an empty one. */
struct histogram {
    uint64_t count;
    uint64_t smallest;
    uint64_t largest;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* 0 if it is empty. */
uint64_t histogram_median(const struct histogram *histogram);
