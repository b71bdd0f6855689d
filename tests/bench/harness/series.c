#include "tests/bench/harness/series.h"

#include <math.h>

#include "tests/support/child.h"

void series_add(struct series *series, double value)
{
    if (!series->values)
        series->values = g_array_new(false, false, sizeof value);
    g_array_append_val(series->values, value);
}

static int compare_values(const void *left, const void *right)
{
    const double *first = left, *second = right;
    return (*first > *second) - (*first < *second);
}

static unsigned length(const struct series *series)
{
    if (!series->values)
        fail_test("nothing was measured\n");
    return series->values->len;
}

/* The span without this many of the lowest values, and as many of the highest. */
static struct span trim(struct series *series, unsigned count)
{
    unsigned last = length(series) - 1;
    g_array_sort(series->values, compare_values);
    return (struct span){g_array_index(series->values, double, count),
                         g_array_index(series->values, double, last - count)};
}

double series_median(struct series *series)
{
    struct span middle = trim(series, (length(series) - 1) / 2);
    return (middle.low + middle.high) / 2;
}

struct span series_range(struct series *series)
{
    return trim(series, 0);
}

/* How many values lie below the true median is binomial, with a deviation of half the root. */
struct span series_confidence(struct series *series)
{
    const double deviations = 1.96;
    double count = length(series);
    return trim(series, (unsigned)fmax((count - deviations * sqrt(count) - 1) / 2, 0));
}

const char *series_text(struct series *series)
{
    struct span span = series_confidence(series);
    return scratch_printf("%.2f (%.2f to %.2f)", series_median(series), span.low, span.high);
}
