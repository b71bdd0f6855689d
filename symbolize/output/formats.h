/* The formats that hold a whole profile or comparison, and not one view of it. Each keeps the
 * contract of report_write. */
#pragma once

#include <stdio.h>

#include "symbolize/analysis/diff/comparison.h"
#include "symbolize/views/views.h"

struct format_request {
    const struct profile *profile;
    const struct report_options *options;
    FILE *stream;
};

typedef bool profile_writer(const struct format_request *request, GError **error);

profile_writer write_folded, write_html, write_svg, write_pprof, write_speedscope, write_firefox,
    write_callgrind;

void write_diff_html(const struct comparison *comparison, FILE *stream);
void write_diff_svg(const struct comparison *comparison, FILE *stream);
