/* The ways to write a report. Each keeps the contract of report_write. */
#pragma once

#include "report.h"

#include "symbolize/views/views.h"

struct format_request {
    const struct profile *profile;
    const struct report_options *options;
    const struct view *view;
    FILE *stream;
    GPtrArray *warnings;
};

bool write_text(const struct format_request *request, GError **error);
bool write_csv(const struct format_request *request, GError **error);
bool write_json(const struct format_request *request, GError **error);
bool write_folded(const struct format_request *request, GError **error);
bool write_html(const struct format_request *request, GError **error);
bool write_svg(const struct format_request *request, GError **error);
bool write_pprof(const struct format_request *request, GError **error);
bool write_speedscope(const struct format_request *request, GError **error);
bool write_firefox(const struct format_request *request, GError **error);
bool write_callgrind(const struct format_request *request, GError **error);
