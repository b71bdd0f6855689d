#include "symbolize/output/exports/firefox_table.h"

enum cell_kind {
    INTEGER, /* or FIREFOX_NULL */
    BOOLEAN,
    TIME,   /* in microseconds */
    CPU,    /* the same, and written so */
    DETAIL, /* a sample of the profile, written as what it waits in */
};

/* A column is of integers unless its kind is given. */
static const struct layout {
    const char *name;
    const char *columns[10];
    enum cell_kind kinds[10];
} layouts[FIREFOX_TABLE_LIMIT] = {
    [FIREFOX_SAMPLES] = {"samples",
                         {"stack", "time", "weight", "threadCPUDelta"},
                         {INTEGER, TIME, TIME, CPU}},
    [FIREFOX_MARKERS] = {"markers",
                         {"name", "startTime", "endTime", "phase", "category", "data"},
                         {INTEGER, TIME, TIME, INTEGER, INTEGER, DETAIL}},
    [FIREFOX_STACKS] = {"stackTable", .columns = {"prefix", "frame"}},
    [FIREFOX_FRAMES] = {"frameTable",
                        .columns = {"func", "address", "inlineDepth", "nativeSymbol", "line",
                                    "column", "category", "subcategory", "innerWindowID"}},
    [FIREFOX_FUNCTIONS] = {"funcTable",
                           {"name", "resource", "fileName", "lineNumber", "columnNumber", "isJS",
                            "relevantForJS"},
                           {INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, BOOLEAN, BOOLEAN}},
    [FIREFOX_RESOURCES] = {"resourceTable", .columns = {"lib", "name", "type", "host"}},
    [FIREFOX_SYMBOLS] = {"nativeSymbols",
                         .columns = {"libIndex", "address", "name", "functionSize"}},
};

static size_t count_columns(enum firefox_table table)
{
    size_t count = 0;
    while (layouts[table].columns[count])
        count++;
    return count;
}

GArray *firefox_table_create(enum firefox_table table)
{
    return g_array_new(false, false, count_columns(table) * sizeof(int64_t));
}

static void write_detail(struct json_writer *json, const struct profile *profile, uint32_t number)
{
    const struct profile_sample *sample = profile_sample(profile, number);
    json_begin_object(json, NULL);
    json_text(json, "type", "Wait");
    json_text(json, "call", profile_call(profile, sample->call));
    json_text(json, "object", profile_object(profile, sample->object)->name);
    json_end_object(json);
}

/* As prepend_digits, for the decimals of milliseconds, which end with no zero. */
static char *prepend_decimals(char *start, uint64_t time_us)
{
    uint64_t padded = 1000 + time_us % 1000;
    if (padded == 1000)
        return start;
    while (padded % 10 == 0)
        padded /= 10;
    start = prepend_digits(start, padded);
    *start = '.';
    return start;
}

static void append_cell(GString *text, enum cell_kind kind, int64_t cell)
{
    if (cell == FIREFOX_NULL || kind == BOOLEAN) {
        g_string_append(text, cell == FIREFOX_NULL ? "null" : cell ? "true" : "false");
        return;
    }
    char digits[32], *end = digits + sizeof digits;
    uint64_t size = cell < 0 ? -(uint64_t)cell : (uint64_t)cell;
    char *start = kind == TIME ? prepend_digits(prepend_decimals(end, size), size / 1000)
                               : prepend_digits(end, size);
    if (cell < 0)
        *--start = '-';
    g_string_append_len(text, start, end - start);
}

/* A file can have tens of millions of cells, and printf would take most of the time. */
static void write_plain_column(struct json_writer *json, const char *name, enum cell_kind kind,
                               const GArray *rows, size_t width, size_t index)
{
    g_autoptr(GString) text = g_string_new("[");
    for (size_t row = 0; row < rows->len; row++) {
        if (row)
            g_string_append_c(text, ',');
        append_cell(text, kind, g_array_index(rows, int64_t, row * width + index));
    }
    g_string_append_c(text, ']');
    json_verbatim(json, name, text->str, text->len);
}

void firefox_table_write(struct json_writer *json, const struct format_request *request,
                         enum firefox_table table, const GArray *rows)
{
    size_t width = count_columns(table);
    json_begin_object(json, layouts[table].name);
    json_integer(json, "length", rows->len);
    if (table == FIREFOX_SAMPLES)
        json_text(json, "weightType", "tracing-ms");
    for (size_t index = 0; index < width; index++) {
        const char *name = layouts[table].columns[index];
        enum cell_kind kind = layouts[table].kinds[index];
        /* The profiler scales a thread's graph by its CPU time, which would hide every wait. */
        if (kind == CPU && request->options->selection.mode == MODE_WAIT)
            continue;
        if (kind != DETAIL) {
            write_plain_column(json, name, kind, rows, width, index);
            continue;
        }
        json_begin_array(json, name);
        for (size_t row = 0; row < rows->len; row++)
            write_detail(json, request->profile, g_array_index(rows, int64_t, row * width + index));
        json_end_array(json);
    }
    json_end_object(json);
}
