/* One function's source, with the time of each line. */
#include <string.h>

#include "symbolize/analysis/order.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/views/lines/annotation.h"

enum {
    CONTEXT_LINES = 4,
    /* How far beyond its last line with time the end of a function is looked for. */
    MAX_TAIL_LINES = 500,
};

static const struct column columns[] = {
    SELF_TOTAL_COLUMNS,
    FIELD(DETAIL, "function"),
    FIELD(DETAIL, "module"),
    FIELD(DETAIL, "file"),
    {"LINE", COLUMN_NUMBER, "line"},
    {"SOURCE", COLUMN_VERBATIM, "text"},
    {0},
};

/* The lines of a function that are in one file. */
struct listing {
    const struct annotation *annotation;
    const struct profile_function *function;
    const struct line_time *lines; /* in order */
    size_t line_count;
    const struct source_file *file;
    struct block *table;
};

static int compare_positions(const void *left_pointer, const void *right_pointer, void *home)
{
    const struct profile_frame *left = left_pointer, *right = right_pointer;
    if (left->file != right->file)
        return (right->file == home) - (left->file == home) ?: strcmp(left->file, right->file);
    return COMPARE(left->line, right->line);
}

static void add_line(const struct listing *listing, uint32_t line, struct place_time time)
{
    const struct profile_frame *first = &listing->lines[0].line;
    table_add_row(listing->table, SELF_TOTAL_CELLS(time), {.text = listing->function->name},
                  module_cell(listing->annotation->request, first->function), {.text = first->file},
                  {line},
                  {.text = line ? document_take(listing->annotation->request->document,
                                                source_file_line(listing->file, line))
                                : "(no line)"});
}

/* Debug info does not say where a function ends. This is the next line that closes a block and is
 * indented no further than the definition, or else one a little way on. */
static uint32_t guess_end(const struct source_file *file, uint32_t first, uint32_t last)
{
    g_autofree char *definition = source_file_line(file, first);
    for (uint32_t line = last; line <= MIN(file->line_count, last + MAX_TAIL_LINES); line++) {
        g_autofree char *text = source_file_line(file, line);
        size_t indent = strspn(text, " ");
        bool closes = text[indent] == '}' || g_ascii_strncasecmp(text + indent, "end ", 4) == 0 ||
                      (line == first && g_str_has_suffix(text, "}"));
        if (closes && indent <= strspn(definition, " "))
            return line;
    }
    return MIN(file->line_count, last + CONTEXT_LINES);
}

/* Takes the lines from `next` on that the file has. Returns the first that is left. */
static size_t add_text(const struct listing *listing, size_t next)
{
    const struct view_request *request = listing->annotation->request;
    const struct line_time *lines = listing->lines;
    size_t end = next;
    while (end < listing->line_count && lines[end].line.line <= listing->file->line_count)
        end++;
    if (end == next)
        return next;
    uint32_t first = lines[next].line.line;
    if (listing->function->line && listing->function->file == lines->line.file)
        first = MIN(first, listing->function->line);
    uint32_t count = guess_end(listing->file, first, lines[end - 1].line.line) - first + 1;

    g_autofree bool *shown = g_new0(bool, count);
    shown[0] = true;
    for (size_t index = next; index < end; index++)
        shown[lines[index].line.line - first] |=
            passes_threshold(request, lines[index].time.total_us);
    widen_to_context(request, shown, count, CONTEXT_LINES);
    for (uint32_t line = first; line < first + count; line++) {
        bool has_time = next < end && lines[next].line.line == line;
        if (shown[line - first])
            add_line(listing, line, has_time ? lines[next].time : (struct place_time){0});
        else
            listing->table->omitted_rows++;
        next += has_time;
    }
    return end;
}

static void add_listing(struct listing *listing)
{
    const struct view_request *request = listing->annotation->request;
    const struct line_time *lines = listing->lines;
    uint32_t last_line = lines[listing->line_count - 1].line.line;
    if (last_line) {
        listing->file = open_source(listing->annotation, lines->line.file,
                                    listing->function->module, last_line);
        if (!listing->file->problem)
            document_add_fact(request->document, "Source", "%s", listing->file->path);
    }
    listing->table = document_add_table(request->document, "source", columns);
    size_t next = 0;
    if (lines->line.line == 0)
        add_line(listing, 0, lines[next++].time);
    if (listing->file)
        next = add_text(listing, next);
    for (; next < listing->line_count; next++)
        add_line(listing, lines[next].line.line, lines[next].time);
    add_omission(request, listing->table->omitted_rows, "line");
}

bool annotate_source(const struct annotation *annotation, const struct code_time *time,
                     GError **error)
{
    const struct view_request *request = annotation->request;
    const struct profile_function *function = profile_function(request->profile, time->function);
    g_autoptr(GArray) times =
        line_times(request->profile, request->selection->mode, time->function, error);
    if (!times)
        return false;
    g_array_sort_with_data(times, compare_positions, (void *)function->file);
    const struct line_time *lines = (const void *)times->data;
    if (times->len == 1 && !*lines->line.file)
        document_add_text(request->document, BLOCK_WARNING, "No lines: %s.",
                          why_no_lines(request, function->module));
    for (size_t first = 0, end = 0; first < times->len; first = end) {
        while (end < times->len && lines[end].line.file == lines[first].line.file)
            end++;
        add_listing(
            &(struct listing){annotation, function, lines + first, .line_count = end - first});
    }
    uint64_t inlined_us = 0;
    for (size_t index = 0; index < times->len; index++)
        inlined_us += lines[index].time.self_us;
    inlined_us -= MIN(inlined_us, time->self_us);
    if (inlined_us)
        document_add_text(
            request->document, BLOCK_NOTE, "SELF includes %s in %s.", figure_us(inlined_us).text,
            time->kernel_total_us > time->kernel_self_us && has_kernel_frames(request->profile)
                ? "the kernel or in inlined calls, on the lines that lead there"
                : "inlined calls, on the lines that make them");
    return true;
}
