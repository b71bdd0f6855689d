/* Repeated measurements of one quantity. A series starts zeroed. */
#pragma once

#include <glib.h>

struct series {
    GArray *values;
};

struct span {
    double low;
    double high;
};

void series_add(struct series *series, double value);

/* These fail the benchmark if the series is empty. */
double series_median(struct series *series);
struct span series_range(struct series *series);

/* A 95% confidence interval for the median, which assumes nothing about the distribution. */
struct span series_confidence(struct series *series);

/* The median and that interval, as in "0.31 (0.29 to 0.34)". */
const char *series_text(struct series *series);
