/* The hottest lines, or else the annotated source or instructions of chosen functions. */
#include <string.h>

#include "symbolize/analysis/lines/disassembler.h"
#include "symbolize/analysis/order.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/views/lines/annotation.h"

enum {
    MAX_ANNOTATED_FUNCTIONS = 10, /* each costs a pass over the profile */
    MAX_NOTES = 3,
};

static const double NOTABLE_SHARE = 0.01;

static int compare_times(const void *left_pointer, const void *right_pointer)
{
    const struct line_time *left = left_pointer, *right = right_pointer;
    int by_time = DESCENDING(left->time.self_us, right->time.self_us)
                      ?: DESCENDING(left->time.total_us, right->time.total_us);
    return by_time ?: strcmp(left->line.file, right->line.file) ?: COMPARE(left->line.line, right->line.line);
}

/* For the modules with the most time outside all lines. */
static void explain_missing_lines(const struct view_request *request, const GArray *ranking)
{
    const struct profile *profile = request->profile;
    g_autofree uint64_t *lineless_us = g_new0(uint64_t, profile->modules->len);
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct line_time *time = &g_array_index(ranking, struct line_time, rank);
        if (!*time->line.file)
            lineless_us[profile_function(profile, time->line.function)->module] +=
                time->time.self_us;
    }
    for (unsigned notes = 0; notes < MAX_NOTES; notes++) {
        lineless_us[0] = 0;
        uint32_t worst = index_of_largest(lineless_us, profile->modules->len);
        double share = (double)lineless_us[worst] / request->document->total_us;
        if (share < NOTABLE_SHARE)
            return;
        document_add_text(request->document, BLOCK_NOTE, "No lines for %s, in %s: %s.",
                          figure_share(share).text, profile_module(profile, worst)->name,
                          why_no_lines(request, worst));
        lineless_us[worst] = 0;
    }
}

static void add_lines(const struct view_request *request, GArray *ranking)
{
    static const struct column columns[] = {
        SELF_TOTAL_COLUMNS,
        {"LINE", COLUMN_WORD, NULL},
        {"FUNCTION", COLUMN_NAME, "function"},
        {"MODULE", COLUMN_DETAIL, "module"},
        FIELD(DETAIL, "file"),
        FIELD(NUMBER, "line"),
        {0},
    };
    g_array_sort(ranking, compare_times);
    struct block *table = document_add_table(request->document, "lines", columns);
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct line_time *time = &g_array_index(ranking, struct line_time, rank);
        if (passes_threshold(request, time->time.total_us) &&
            passes_limit(request, table->shapes->len))
            table_add_row(table, SELF_TOTAL_CELLS(time->time),
                          {.text = position_text(request, time->line.file, time->line.line)},
                          {.text = profile_function(request->profile, time->line.function)->name},
                          module_cell(request, time->line.function), {.text = time->line.file},
                          {time->line.line});
    }
    add_omission(request, ranking->len - table->shapes->len, "line");
    explain_missing_lines(request, ranking);
}

static bool list_hottest(const struct view_request *request, GError **error)
{
    g_autoptr(GArray) ranking = line_times(request->profile, request->selection->mode, 0, error);
    if (!ranking)
        return false;
    add_title(request, "Lines");
    add_lines(request, ranking);
    return true;
}

static bool annotate(const struct annotation *annotation, const struct code_time *time,
                     GError **error)
{
    const struct view_request *request = annotation->request;
    struct document *document = request->document;
    const char *module = module_cell(request, time->function).text;
    document_add_text(document, BLOCK_TITLE, "%s%s%s%s: %s of %s with its calls, %s of all",
                      profile_function(request->profile, time->function)->name,
                      time->inlined ? ", inlined" : "", *module ? " in " : "", module,
                      figure_us(time->total_us).text, mode_title(request->selection->mode),
                      figure_share((double)time->total_us / document->total_us).text);
    if (is_kernel_function(request->profile, time->function)) {
        g_autoptr(GArray) ranking =
            entry_line_times(request->profile, request->selection->mode, time->function);
        document_add_text(document, BLOCK_NOTE,
                          "This is the kernel's work. These lines led to it:");
        add_lines(request, ranking);
        return true;
    }
    return annotation->disassembler ? annotate_code(annotation, time->function, error)
                                    : annotate_source(annotation, time, error);
}

static bool annotate_matches(const struct annotation *annotation, GError **error)
{
    const struct view_request *request = annotation->request;
    g_autofree bool *matches = match_functions(request, error);
    if (!matches)
        return false;
    g_autoptr(GArray) ranking = function_times(request->tree);
    sort_falling(ranking, struct code_time, total_us);
    size_t count = 0;
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct code_time *time = code_time(ranking, rank);
        if (matches[time->function] && ++count <= MAX_ANNOTATED_FUNCTIONS &&
            !annotate(annotation, time, error))
            return false;
    }
    if (count > MAX_ANNOTATED_FUNCTIONS)
        document_add_text(request->document, BLOCK_WARNING,
                          "These are the %d heaviest of %s functions that match '%s'; --view "
                          "functions lists them all.",
                          MAX_ANNOTATED_FUNCTIONS, figure_count(count).text, request->function);
    return true;
}

static bool build_lines(const struct view_request *request, GError **error)
{
    if (!request->function)
        return list_hottest(request, error);
    const struct report_options *options = request->options;
    struct annotation annotation = {
        .request = request,
        .sources =
            source_files_create(request->profile, options->search, options->source_directories),
        .disassembler =
            options->assembly ? disassembler_create(request->profile, options->search) : NULL,
    };
    bool succeeded = annotate_matches(&annotation, error);
    disassembler_destroy(annotation.disassembler);
    source_files_destroy(annotation.sources);
    return succeeded;
}

const struct view lines_view = {"lines", build_lines, {.limit = 30}, .takes_function = true};
