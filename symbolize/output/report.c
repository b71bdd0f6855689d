/* The tables of modes, views and formats. */
#include "report.h"

#include <string.h>

#include "symbolize/analysis/slice/threshold.h"
#include "symbolize/output/formats.h"

static const struct view views[] = {
    {"summary",
     view_summary,
     {.limit = 10, .threshold = 0.05},
     .explains_empty = true,
     .ignores_mode = true},
    {"functions", view_functions, {.limit = 0}, .takes_function = true},
    {"tree", view_tree, {.threshold = 0.005}, .takes_function = true},
    {"callers", view_callers, {.threshold = 0.005}, .takes_function = true},
    {"modules", view_modules, {.limit = 0}, .takes_function = false},
    {"threads", view_threads, {.limit = 0}, .explains_empty = true},
    {"lines", view_lines, {.limit = 30}, .takes_function = true},
    {"waits", view_waits, {.limit = 10}, .explains_empty = true, .counts_waits = true},
    {"concurrency", view_concurrency, {.limit = 10}, .explains_empty = true, .ignores_mode = true},
    {"ranks", view_ranks, {.limit = 20}, .explains_empty = true, .ignores_mode = true},
    {"stacks", view_stacks, {.limit = 0}, .explains_empty = true, .ignores_mode = true},
};

static const struct format {
    const char *name;
    bool (*write)(const struct format_request *request, GError **error);
    const char *suffixes[3];
    bool shows_view;
    bool holds_all_modes;
} formats[] = {
    {"text", write_text, {".txt"}, .shows_view = true},
    {"csv", write_csv, {".csv"}, .shows_view = true},
    {"json", write_json, {".json"}, .shows_view = true},
    {"folded", write_folded, {".folded", ".collapsed"}, .shows_view = false},
    {"html", write_html, {".html", ".htm"}, .holds_all_modes = true},
    {"svg", write_svg, {".svg"}, .shows_view = false},
    {"pprof", write_pprof, {".pprof", ".pb.gz"}, .holds_all_modes = true},
    {"speedscope", write_speedscope, {".speedscope.json"}, .shows_view = false},
    {"firefox", write_firefox, {".firefox.json"}, .shows_view = false},
    {"callgrind", write_callgrind, {".callgrind"}, .holds_all_modes = true},
};

const char *const *report_view_names(void)
{
    static const char *names[G_N_ELEMENTS(views) + 1];
    for (size_t index = 0; index < G_N_ELEMENTS(views); index++)
        names[index] = views[index].name;
    return names;
}

const char *const *report_format_names(void)
{
    static const char *names[G_N_ELEMENTS(formats) + 1];
    for (size_t index = 0; index < G_N_ELEMENTS(formats); index++)
        names[index] = formats[index].name;
    return names;
}

bool report_takes_function(const struct report_options *options)
{
    return formats[options->format].shows_view && views[options->view].takes_function;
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
    return format->shows_view || options->threshold <= 0 ||
           thin_stacks(profile, options->threshold, modes, error);
}

bool report_write(const struct profile *profile, const struct report_options *options, FILE *stream,
                  GPtrArray *warnings, GError **error)
{
    struct format_request request = {profile, options, &views[options->view], stream, warnings};
    return formats[options->format].write(&request, error);
}
