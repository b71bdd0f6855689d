#include "tests/bench/harness/csv.h"

#include <math.h>
#include <stdlib.h>

static char *read_field(const char **cursor)
{
    GString *field = g_string_new(NULL);
    const char *at = *cursor;
    for (bool quoted = false; *at && (quoted || !strchr(",\r\n", *at)); at++) {
        if (*at != '"' || (quoted && at[1] == '"' && at++))
            g_string_append_c(field, *at);
        else
            quoted = !quoted;
    }
    *cursor = at;
    return scratch_keep(g_string_free(field, false));
}

static void read_row(const char **cursor, GPtrArray *fields)
{
    g_ptr_array_set_size(fields, 0);
    g_ptr_array_add(fields, read_field(cursor));
    while (**cursor == ',') {
        ++*cursor;
        g_ptr_array_add(fields, read_field(cursor));
    }
    *cursor += strspn(*cursor, "\r\n");
}

struct csv csv_report(const char *path, const char *const *options)
{
    const char *const *report = ARGUMENTS(STOPFRAME, "report", path, "-f", "csv", "-n", "0");
    struct csv csv = {child_expect(start_joined(report, options), 0)->output, g_ptr_array_new(),
                      g_ptr_array_new()};
    read_row(&csv.rest, csv.keys);
    return csv;
}

bool csv_next(struct csv *csv)
{
    if (!*csv->rest)
        return false;
    read_row(&csv->rest, csv->fields);
    return true;
}

const char *csv_text(const struct csv *csv, const char *key)
{
    unsigned index;
    bool found = g_ptr_array_find_with_equal_func(csv->keys, key, g_str_equal, &index);
    return found && index < csv->fields->len ? csv->fields->pdata[index] : NULL;
}

double csv_value(const struct csv *csv, const char *key)
{
    const char *text = csv_text(csv, key);
    return text ? strtod(text, NULL) : NAN;
}
