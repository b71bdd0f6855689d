/* The formats that show a view. */
#include "symbolize/output/documents/document_writer.h"

#include "lib/base/figure.h"
#include "symbolize/output/formats.h"
#include "symbolize/profile/limits.h"

bool document_output_fits(const struct document_output *output, uint64_t bytes, GError **error)
{
    return output->limit_bytes == 0 || bytes <= output->limit_bytes ||
           fail(error,
                "this view would take more than %s bytes, which is the limit for a recording of "
                "this size; narrow it with --limit",
                figure_count(output->limit_bytes).text);
}

static bool write_view(const struct format_request *request, document_writer *write, GError **error)
{
    struct document *document =
        view_build(request->view, request->profile, request->options, error);
    if (!document)
        return false;
    struct document_output output = {
        .stream = request->stream,
        .limit_bytes = limit_output_bytes(request->profile),
        .style = request->options->style,
        .table = request->options->table,
        .warnings = request->warnings,
    };
    bool succeeded = write(document, &output, error);
    document_destroy(document);
    return succeeded;
}

bool write_text(const struct format_request *request, GError **error)
{
    return write_view(request, document_write_text, error);
}

bool write_csv(const struct format_request *request, GError **error)
{
    return write_view(request, document_write_csv, error);
}

bool write_json(const struct format_request *request, GError **error)
{
    return write_view(request, document_write_json, error);
}
