/* The functions and the call paths of a comparison that are worth a row, in order. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* Of struct compared_function: the largest change of self time first, whichever its direction. */
GPtrArray *rank_changed_functions(const struct comparison *comparison);

/* Chooses the call paths whose totals changed beyond their noise and by at least least_us, with
 * their callers. A limit other than 0 keeps the largest changes, and counts the rest in omitted.
 * The result goes by node, is above 0 for the chosen ones, and is to be freed with g_free. */
double *rank_changed_paths(const struct comparison *comparison, double least_us, unsigned limit,
                           size_t *omitted);

/* The change that a threshold asks of a row. */
double least_change_us(const struct comparison *comparison, double threshold);
