/* People share pages, and debug info can name any file as a source. So only files that are
 * named like source code are quoted, and only near the lines that ran. */
#include <stdlib.h>
#include <string.h>

#include "symbolize/analysis/lines/source_files.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/times.h"
#include "symbolize/output/page/tables.h"

enum {
    MAX_FUNCTIONS = 400, /* in each mode */
    MAX_TEXT_BYTES = 4 << 20,
    CONTEXT_LINES = 3,
    MAX_BRIDGED_LINES = 60,
};

static const double HOT_SHARE = 0.001;

/* The C++ library's headers have no suffix. */
static const char SOURCE_NAME[] =
    "\\.([ch](c|h|pp|xx|\\+\\+)?|[it](cc|pp|xx|nc|nl)|def|cuh?|s|asm|mm?|[ly][ly]?|rs|go|zig|d|nim|"
    "f(or|pp|\\d\\d)?|ad[abs]|pas|pp|swift|ml|hs|py[wx]?|cob|cbl|odin|cr|vala)$|/include/"
    "(c|g)\\+\\+[^/"
    "]*/";

struct mark {
    const char *file;
    uint32_t line;
    uint32_t module;
};

struct excerpts {
    struct payload *payload;
    struct payload_table *sources;
    struct payload_table *lines;
    struct source_files *files;
    uint64_t text_bytes;
};

static bool mark_hot_functions(const struct profile *profile, enum time_mode mode, bool *hot,
                               GError **error)
{
    struct call_tree *tree =
        call_tree_create(profile, &(struct selection){.mode = mode}, TREE_BY_WEIGHT, error);
    if (!tree)
        return false;
    g_autoptr(GArray) ranking = function_times(tree);
    for (unsigned rank = 0, count = 0; rank < ranking->len; rank++) {
        const struct code_time *time = code_time(ranking, rank);
        double share = (double)time->total_us / call_node(tree, 0)->total_us;
        if (share >= HOT_SHARE && (count++ < MAX_FUNCTIONS || share >= 10 * HOT_SHARE))
            hot[time->function] = true;
    }
    call_tree_destroy(tree);
    return true;
}

static int compare_marks(const void *left_pointer, const void *right_pointer)
{
    const struct mark *left = left_pointer, *right = right_pointer;
    return left->file != right->file ? strcmp(left->file, right->file)
                                     : COMPARE(left->line, right->line);
}

/* The lines that hot functions ran or are defined at, by file and line. */
static GArray *collect_marks(const struct profile *profile, const bool *hot)
{
    GArray *marks = g_array_new(false, false, sizeof(struct mark));
    for (uint32_t number = 1; number < profile->frames->len; number++) {
        const struct profile_frame *frame = profile_frame(profile, number);
        const struct profile_function *function = profile_function(profile, frame->function);
        if (!hot[frame->function] || !frame->line || !*frame->file)
            continue;
        g_array_append_vals(marks, &(struct mark){frame->file, frame->line, function->module}, 1);
        if (function->file == frame->file && function->line)
            g_array_append_vals(marks,
                                &(struct mark){frame->file, function->line, function->module}, 1);
    }
    g_array_sort(marks, compare_marks);
    return marks;
}

static bool is_named_like_source(const char *path)
{
    g_autofree char *real_path = realpath(path, NULL);
    return real_path &&
           g_regex_match_simple(SOURCE_NAME, real_path,
                                G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* Returns how many lines it added. */
static uint64_t add_lines(struct excerpts *excerpts, const struct source_file *file,
                          const struct mark *marks, const struct mark *end)
{
    uint64_t count = 0, next = 1;
    for (const struct mark *mark = marks; mark < end; mark++) {
        if (mark == marks || mark->line > next + MAX_BRIDGED_LINES)
            next = MAX(mark->line, CONTEXT_LINES + 1) - CONTEXT_LINES;
        uint64_t last = MIN((uint64_t)mark->line + CONTEXT_LINES, file->line_count);
        for (; next <= last && excerpts->text_bytes < MAX_TEXT_BYTES; next++, count++) {
            g_autofree char *text = source_file_line(file, next);
            payload_add_row(excerpts->lines, next, payload_text(excerpts->payload, text));
            excerpts->text_bytes += strlen(text) + 1;
        }
    }
    return count;
}

static void add_file(struct excerpts *excerpts, const struct mark *marks, const struct mark *end)
{
    const struct source_file *file = source_files_find(excerpts->files, marks->file);
    g_autofree char *remark = NULL;
    uint64_t count = 0;
    if (file->problem) {
        remark = g_strconcat(file->problem,
                             file->missing ? "; --source-dir says where sources are" : "", NULL);
    } else if (!is_named_like_source(file->path)) {
        remark = g_strconcat(file->path, " is not named like source code, so it is left out", NULL);
    } else {
        remark = source_files_mismatch(excerpts->files, file, end[-1].module, end[-1].line);
        count = add_lines(excerpts, file, marks, end);
    }
    payload_add_row(excerpts->sources, payload_pooled_text(excerpts->payload, marks->file),
                    payload_text(excerpts->payload, remark), count);
}

bool page_add_sources(struct payload *payload, const struct profile *profile,
                      const struct report_options *options, GError **error)
{
    struct excerpts excerpts = {
        .payload = payload,
        .sources = payload_add_table(payload, "sources", "file remark lines"),
        .lines = payload_add_table(payload, "lines", "number text"),
    };
    if (options->no_source)
        return true;
    g_autofree bool *hot = g_new0(bool, profile->functions->len);
    for (int mode = 0; mode < MODE_LIMIT; mode++)
        if (!mark_hot_functions(profile, mode, hot, error))
            return false;

    g_autoptr(GArray) marks = collect_marks(profile, hot);
    const struct mark *all = (const void *)marks->data;
    excerpts.files = source_files_create(profile, options->search, options->source_directories);
    for (unsigned first = 0, end = 0; first < marks->len; first = end) {
        while (end < marks->len && all[end].file == all[first].file)
            end++;
        add_file(&excerpts, all + first, all + end);
    }
    source_files_destroy(excerpts.files);
    return true;
}
