/* One function's instructions, with the time of each, between the lines that they come from. */
#include <inttypes.h>
#include <string.h>

#include "lib/base/brief_name.h"
#include "symbolize/analysis/lines/code_rows.h"
#include "symbolize/views/lines/annotation.h"

enum {
    CONTEXT_INSTRUCTIONS = 8
};

/* Text has source lines as rows between the instructions. In csv and json they are fields. */
static const struct column text_columns[] = {
    {"SELF", COLUMN_SHARE, NULL},   {"TIME", COLUMN_TIME, NULL},     {"TOTAL", COLUMN_SHARE, NULL},
    {"ADDRESS", COLUMN_WORD, NULL}, {"CODE", COLUMN_VERBATIM, NULL}, {0},
};

static const struct column data_columns[] = {
    FIELD(SHARE, "self_share"),   FIELD(TIME, "self_us"),    FIELD(SHARE, "total_share"),
    FIELD(TIME, "total_us"),      FIELD(DETAIL, "function"), FIELD(DETAIL, "module"),
    FIELD(DETAIL, "file"),        FIELD(NUMBER, "line"),     FIELD(DETAIL, "address"),
    FIELD(DETAIL, "instruction"), FIELD(DETAIL, "target"),   {0},
};

struct listing {
    const struct annotation *annotation;
    const struct view_request *request;
    struct module_code *code;
    uint32_t function;
    struct block *text;
    struct block *data;
};

static void add_remark(const struct listing *listing, const char *text)
{
    table_add_row(listing->text, {0}, {0}, {0}, {.text = ""}, {.text = text});
}

static void add_source_line(const struct listing *listing, struct source_position position,
                            const char *inlined_name)
{
    const char *path = position.file ?: "";
    const struct source_file *file = source_files_find(listing->annotation->sources, path);
    g_autofree char *text = g_strchug(source_file_line(file, position.line));
    struct document *document = listing->request->document;
    const char *place = position_text(listing->request, path, position.line);
    if (inlined_name && !listing->request->options->style.full_names)
        inlined_name = document_take(document, brief_name(inlined_name));
    add_remark(listing, inlined_name ? document_printf(document, "  in %s, %s  %s", inlined_name,
                                                       place, text)
                                     : document_printf(document, "%s  %s", place, text));
}

static bool same_position(struct source_position left, struct source_position right)
{
    return left.file == right.file && left.line == right.line;
}

/* before is the row above, or NULL after a gap. */
static void add_source_lines(const struct listing *listing, const struct code_row *row,
                             const struct code_row *before)
{
    bool moved = !before || !same_position(before->position, row->position);
    if (moved && row->position.line)
        add_source_line(listing, row->position, NULL);
    else if (moved && before)
        add_remark(listing, "(no line)");
    if (!moved && same_position(before->inlined.position, row->inlined.position))
        return;
    if (row->inlined.position.line)
        add_source_line(listing, row->inlined.position, row->inlined.name ?: "inlined code");
    else if (!moved && row->position.line)
        add_source_line(listing, row->position, NULL);
}

/* Where a call or a jump leads: by the binary if it is direct, and else as it was sampled. */
static const char *target_of(const struct listing *listing, const struct code_row *row)
{
    struct document *document = listing->request->document;
    uint64_t target = row->instruction.target;
    struct code_symbol symbol =
        target ? code_symbol(listing->code, target) : (struct code_symbol){0};
    if (symbol.name && symbol.address == target)
        return symbol.name;
    if (symbol.name)
        return document_printf(document, "%s+0x%" PRIx64, symbol.name, target - symbol.address);
    if (!row->time.callee || !row->instruction.calls)
        return "";
    const char *name = profile_function(listing->request->profile, row->time.callee)->name;
    return row->time.other_callees ? document_printf(document, "%s and others", name) : name;
}

static void add_instruction(const struct listing *listing, const struct code_row *row)
{
    const struct view_request *request = listing->request;
    struct document *document = request->document;
    const char *address = document_printf(document, "0x%" PRIx64, row->instruction.address);
    const char *text = document_printf(document, "%s", row->instruction.text);
    const char *target = target_of(listing, row);
    table_add_row(listing->text, {row->time.self_us}, {row->time.self_us}, {row->time.total_us},
                  {.text = address},
                  {.text = *target ? document_printf(document, "    %s <%s>", text, target)
                                   : document_printf(document, "    %s", text)});
    table_add_row(listing->data, SELF_TOTAL_CELLS(row->time),
                  {.text = profile_function(request->profile, listing->function)->name},
                  module_cell(request, listing->function), {.text = row->position.file ?: ""},
                  {row->position.line}, {.text = address}, {.text = text}, {.text = target});
}

/* Names the real function that the next rows are in, unless it is the only one and the subject. */
static void add_outer_function(const struct listing *listing, const struct code_row *row,
                               bool first)
{
    const char *name = code_symbol(listing->code, row->instruction.address).name;
    const char *subject = profile_function(listing->request->profile, listing->function)->name;
    if (name && (!first || name != subject))
        add_remark(listing, document_printf(listing->request->document, "<%s>:", name));
}

static void add_rows(const struct listing *listing, const struct code_row *rows, size_t count)
{
    g_autofree bool *shown = g_new(bool, count);
    for (size_t index = 0; index < count; index++)
        shown[index] = passes_threshold(listing->request, rows[index].time.total_us);
    widen_to_context(listing->request, shown, count, CONTEXT_INSTRUCTIONS);
    const struct code_row *before = NULL;
    for (const struct code_row *row = rows; row < rows + count; row++) {
        if (!shown[row - rows]) {
            listing->data->omitted_rows++;
            continue;
        }
        bool follows = before && before->instruction.address + before->instruction.bytes ==
                                     row->instruction.address;
        if (before && !follows)
            add_remark(listing, "...");
        if (!before || before->outer_function != row->outer_function)
            add_outer_function(listing, row, !before);
        add_source_lines(listing, row, follows ? before : NULL);
        add_instruction(listing, row);
        before = row;
    }
}

static void check_source(const struct listing *listing, const struct code_row *rows, size_t count)
{
    const struct view_request *request = listing->request;
    const struct profile_function *function = profile_function(request->profile, listing->function);
    const char *path = *function->file ? function->file : rows->position.file;
    uint32_t last_line = 0;
    for (size_t index = 0; index < count; index++)
        if (rows[index].position.file == path)
            last_line = MAX(last_line, rows[index].position.line);
    if (path)
        open_source(listing->annotation, path, function->module, last_line);
    else
        document_add_text(request->document, BLOCK_NOTE, "No lines: %s.",
                          why_no_lines(request, function->module));
}

bool annotate_code(const struct annotation *annotation, uint32_t function, GError **error)
{
    const struct view_request *request = annotation->request;
    struct document *document = request->document;
    uint32_t module = profile_function(request->profile, function)->module;
    g_autoptr(GError) refusal = NULL;
    struct module_code *code = disassembler_open(annotation->disassembler, module, &refusal);
    if (!code) {
        document_add_text(document, BLOCK_WARNING, "No instructions: %s.",
                          refusal->code == ENOENT ? why_no_binary(request, module)
                                                  : refusal->message);
        document_add_table(document, "instructions", data_columns);
        return true;
    }
    uint64_t lost_us;
    g_autoptr(GArray) rows =
        code_rows(request->profile, request->selection->mode, code, function, &lost_us, error);
    if (!rows)
        return false;
    struct listing listing = {annotation, request, code, .function = function};
    if (rows->len)
        check_source(&listing, (const void *)rows->data, rows->len);
    listing.text = document_add_table(document, NULL, text_columns);
    listing.data = document_add_table(document, "instructions", data_columns);
    add_rows(&listing, (const void *)rows->data, rows->len);
    add_omission(request, listing.data->omitted_rows, "instruction");
    if (lost_us)
        document_add_text(document, BLOCK_WARNING,
                          "%s lies in code that could not be decoded, or beyond the first %s "
                          "instructions.",
                          figure_us(lost_us).text, figure_count(MAX_CODE_ROWS).text);
    return true;
}
