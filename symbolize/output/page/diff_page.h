/* A comparison as one page, with a differential flame graph and a table of functions. */
#pragma once

#include "report.h"
#include "symbolize/analysis/diff/comparison.h"

/* Never fails. Errors of the stream are left in it. */
bool write_diff_html(const struct comparison *comparison, const struct report_options *options,
                     FILE *stream, GError **error);
