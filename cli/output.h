/* Where a command's result goes. A file gets the whole result or stays as it was. */
#pragma once

#include <stdio.h>

#include "report.h"

struct output {
    FILE *stream;
    const char *title;
    char *path; /* these two are NULL unless a regular file is being replaced */
    char *temporary_path;
};

/* "-" is standard output. Refuses to replace a recording. path must outlive the output. After
 * success, output_close must follow. */
bool output_open(struct output *output, const char *path, GError **error);

/* Keeps the result if `written` is true, and otherwise discards it and returns false. Fails if any
 * write to the stream failed. */
bool output_close(struct output *output, bool written, GError **error);

/* How text should look there, going by the terminal and the environment. */
struct text_style output_style(const struct output *output);
