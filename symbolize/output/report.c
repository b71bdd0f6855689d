/* The table of formats. */
#include "report.h"

#include <string.h>

#include "symbolize/analysis/slice/threshold.h"
#include "symbolize/output/documents/document_writer.h"
#include "symbolize/output/formats.h"
#include "symbolize/profile/limits.h"
#include "symbolize/views/catalog.h"

static const struct format {
    const char *name;
    const char *suffixes[3];
    /* One of these two: */
    document_writer *write_view;
    profile_writer *write_profile;
    bool holds_all_modes;
} formats[] = {
    {"text", {".txt"}, .write_view = document_write_text},
    {"csv", {".csv"}, .write_view = document_write_csv},
    {"json", {".json"}, .write_view = document_write_json},
    {"folded", {".folded", ".collapsed"}, .write_profile = write_folded},
    {"html", {".html", ".htm"}, .write_profile = write_html, .holds_all_modes = true},
    {"svg", {".svg"}, .write_profile = write_svg},
    {"pprof", {".pprof", ".pb.gz"}, .write_profile = write_pprof, .holds_all_modes = true},
    {"speedscope", {".speedscope.json"}, .write_profile = write_speedscope},
    {"firefox", {".firefox.json"}, .write_profile = write_firefox},
    {"callgrind", {".callgrind"}, .write_profile = write_callgrind, .holds_all_modes = true},
};

const char *const *report_format_names(void)
{
    static const char *names[G_N_ELEMENTS(formats) + 1];
    for (size_t index = 0; index < G_N_ELEMENTS(formats); index++)
        names[index] = formats[index].name;
    return names;
}

bool report_takes_function(const struct report_options *options)
{
    return formats[options->format].write_view && views[options->view]->takes_function;
}

/* NULL if no suffix matches. */
static const struct format *implied_format(const char *path)
{
    g_autofree char *lower_path = g_ascii_strdown(path, -1);
    const struct format *format = NULL;
    size_t longest = 0;
    for (size_t index = 0; index < G_N_ELEMENTS(formats); index++)
        for (const char *const *suffix = formats[index].suffixes; *suffix; suffix++)
            if (g_str_has_suffix(lower_path, *suffix) && strlen(*suffix) > longest) {
                longest = strlen(*suffix);
                format = &formats[index];
            }
    return format;
}

size_t report_format_for_path(const char *path)
{
    return (implied_format(path) ?: formats) - formats;
}

bool report_path_implies_format(const char *path)
{
    return implied_format(path) != NULL;
}

bool report_prepare(struct profile *profile, const struct report_options *options, GError **error)
{
    const struct format *format = &formats[options->format];
    unsigned modes = format->holds_all_modes ? ~0U : 1U << options->selection.mode;
    return format->write_view || options->threshold <= 0 ||
           prune_stacks(profile, options->threshold, modes, error);
}

bool report_write(const struct profile *profile, const struct report_options *options, FILE *stream,
                  GPtrArray *warnings, GError **error)
{
    const struct format *format = &formats[options->format];
    if (format->write_view) {
        struct document *document =
            view_build(view_for_profile(profile, options->view), profile, options, error);
        struct document_output output = {stream, limit_output_bytes(profile), options->style,
                                         options->table, warnings};
        bool succeeded = document && format->write_view(document, &output, error);
        g_clear_pointer(&document, document_destroy);
        return succeeded;
    }
    if (!format->write_profile(&(struct format_request){profile, options, stream}, error))
        return false;
    /* A page says so itself. */
    if (format->write_profile != write_html && profile_weight_us(profile, &options->selection) == 0)
        g_ptr_array_add(warnings, explain_empty(profile, &options->selection));
    return true;
}
