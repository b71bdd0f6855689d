/* Writes a view of a profile in a format.
 *
 * Part of symbolize/output/. */
#pragma once

#include <stdio.h>

#include "report_options.h"

/* The list ends with NULL, and its first is the default. */
const char *const *report_format_names(void);

/* Whether their view and format heed options->function. */
bool report_takes_function(const struct report_options *options);

/* The format that the longest suffix of path implies, or else the default one. */
size_t report_format_for_path(const char *path);
bool report_path_implies_format(const char *path);

/* Applies the threshold to the profile itself, for a format that shows no view. */
bool report_prepare(struct profile *profile, const struct report_options *options, GError **error);

/* On failure nothing has been written. Errors of the stream are left in it for the caller. What the
 * user should know and the format cannot say is added to warnings, as texts from g_malloc. */
bool report_write(const struct profile *profile, const struct report_options *options, FILE *stream,
                  GPtrArray *warnings, GError **error);
