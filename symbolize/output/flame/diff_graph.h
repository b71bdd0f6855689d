/* A comparison as one flame graph in SVG. A frame has room for the larger of the old and the new
 * time of everything in it, so that what is gone can still be seen. */
#pragma once

#include "report.h"

#include "symbolize/analysis/diff/comparison.h"

/* Never fails. Errors of the stream are left in it. */
bool write_change_graph(const struct comparison *comparison, const struct report_options *options,
                        FILE *stream, GError **error);
