/* The formats that hold a whole profile or comparison, and not one view of it. Each keeps the
 * contract of report_write. */
#pragma once

#include <stdio.h>

#include "symbolize/analysis/diff/comparison.h"
#include "symbolize/views/views.h"

struct format_request {
    const struct profile *profile;
    const struct report_options *options;
    const char *name; /* of the format */
    FILE *stream;
};

bool write_folded(const struct format_request *request, GError **error);
bool write_html(const struct format_request *request, GError **error);
bool write_svg(const struct format_request *request, GError **error);
bool write_pprof(const struct format_request *request, GError **error);
bool write_speedscope(const struct format_request *request, GError **error);
bool write_firefox(const struct format_request *request, GError **error);
bool write_callgrind(const struct format_request *request, GError **error);

void write_diff_html(const struct comparison *comparison, FILE *stream);
void write_diff_svg(const struct comparison *comparison, FILE *stream);
