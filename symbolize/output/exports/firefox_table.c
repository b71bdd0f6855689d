#include "symbolize/output/exports/firefox_table.h"

enum cell_kind {
    INTEGER, /* or FIREFOX_NULL */
    BOOLEAN,
    TIME,   /* in microseconds */
    CPU,    /* the same, and written so */
    DETAIL, /* a sample of the profile, written as what it waits in */
};

static const struct layout {
    const char *name;
    struct layout_column {
        const char *name;
        enum cell_kind kind;
    } columns[10];
} layouts[FIREFOX_TABLE_LIMIT] = {
    [FIREFOX_SAMPLES] =
        {"samples",
         {{"stack", INTEGER}, {"time", TIME}, {"weight", TIME}, {"threadCPUDelta", CPU}}},
    [FIREFOX_MARKERS] = {"markers",
                         {{"name", INTEGER},
                          {"startTime", TIME},
                          {"endTime", TIME},
                          {"phase", INTEGER},
                          {"category", INTEGER},
                          {"data", DETAIL}}},
    [FIREFOX_STACKS] = {"stackTable", {{"prefix", INTEGER}, {"frame", INTEGER}}},
    [FIREFOX_FRAMES] = {"frameTable",
                        {{"func", INTEGER},
                         {"address", INTEGER},
                         {"inlineDepth", INTEGER},
                         {"nativeSymbol", INTEGER},
                         {"line", INTEGER},
                         {"column", INTEGER},
                         {"category", INTEGER},
                         {"subcategory", INTEGER},
                         {"innerWindowID", INTEGER}}},
    [FIREFOX_FUNCTIONS] = {"funcTable",
                           {{"name", INTEGER},
                            {"resource", INTEGER},
                            {"fileName", INTEGER},
                            {"lineNumber", INTEGER},
                            {"columnNumber", INTEGER},
                            {"isJS", BOOLEAN},
                            {"relevantForJS", BOOLEAN}}},
    [FIREFOX_RESOURCES] =
        {"resourceTable",
         {{"lib", INTEGER}, {"name", INTEGER}, {"type", INTEGER}, {"host", INTEGER}}},
    [FIREFOX_SYMBOLS] = {"nativeSymbols",
                         {{"libIndex", INTEGER},
                          {"address", INTEGER},
                          {"name", INTEGER},
                          {"functionSize", INTEGER}}},
};

static size_t count_columns(enum firefox_table table)
{
    size_t count = 0;
    while (layouts[table].columns[count].name)
        count++;
    return count;
}

GArray *firefox_table_create(enum firefox_table table)
{
    return g_array_new(false, false, count_columns(table) * sizeof(int64_t));
}

void firefox_write_time(struct json_writer *json, const char *key, uint64_t time_us)
{
    json_real(json, key, (double)time_us / 1000);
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

/* Puts the digits before `start`, and returns where they begin. */
static char *prepend_digits(char *start, uint64_t number)
{
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    return start;
}

/* The same for the decimals of milliseconds, which end with no zero. */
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
static void write_plain_column(struct json_writer *json, const struct layout_column *column,
                               const GArray *rows, size_t width, size_t index)
{
    g_autoptr(GString) text = g_string_new("[");
    for (size_t row = 0; row < rows->len; row++) {
        if (row)
            g_string_append_c(text, ',');
        append_cell(text, column->kind, g_array_index(rows, int64_t, row * width + index));
    }
    g_string_append_c(text, ']');
    json_verbatim(json, column->name, text->str, text->len);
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
        const struct layout_column *column = &layouts[table].columns[index];
        /* The profiler scales a thread's graph by its CPU time, which would hide every wait. */
        if (column->kind == CPU && request->options->selection.mode == MODE_WAIT)
            continue;
        if (column->kind != DETAIL) {
            write_plain_column(json, column, rows, width, index);
            continue;
        }
        json_begin_array(json, column->name);
        for (size_t row = 0; row < rows->len; row++)
            write_detail(json, request->profile, g_array_index(rows, int64_t, row * width + index));
        json_end_array(json);
    }
    json_end_object(json);
}
