#include "symbolize/profile/histogram.h"

#include <glib.h>

enum {
    STEPS = 1 << HISTOGRAM_STEP_BITS
};

static unsigned bucket_of(uint64_t value)
{
    unsigned shift = value < STEPS ? 0 : 63 - __builtin_clzll(value) - HISTOGRAM_STEP_BITS;
    return shift * STEPS + (value >> shift);
}

static uint64_t middle_of(unsigned bucket)
{
    unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->smallest = histogram->count ? MIN(histogram->smallest, value) : value;
    histogram->largest = MAX(histogram->largest, value);
    histogram->buckets[bucket_of(value)]++;
    histogram->count++;
}

uint64_t histogram_median(const struct histogram *histogram)
{
    unsigned bucket = 0;
    for (uint64_t seen = histogram->buckets[0]; 2 * seen < histogram->count;)
        seen += histogram->buckets[++bucket];
    return CLAMP(middle_of(bucket), histogram->smallest, histogram->largest);
}
