/* Writes a document as text, csv or json. On failure nothing has been written. Errors of the stream
 * are left in it for the caller. */
#pragma once

#include <stdio.h>

#include "report_options.h"
#include "symbolize/views/document.h"

struct document_output {
    FILE *stream;
    uint64_t limit_bytes;    /* a longer document is refused; 0 for no limit */
    struct text_style style; /* of text */
    const char *table;       /* the key of the one that csv holds, or NULL for the first */
    GPtrArray *warnings;     /* gets what csv has no place for, as texts from g_malloc */
};

typedef bool document_writer(const struct document *document, const struct document_output *output,
                             GError **error);

document_writer document_write_text, document_write_csv, document_write_json;

/* For the writers: fails if so many bytes are past the limit. */
static inline bool document_output_fits(const struct document_output *output, uint64_t bytes,
                                        GError **error)
{
    return output->limit_bytes == 0 || bytes <= output->limit_bytes ||
           fail(error,
                "this view would take more than %s bytes, which is the limit for a recording of "
                "this size; narrow it with --limit",
                figure_count(output->limit_bytes).text);
}
