/* One table of a document, by RFC 4180. */
#include <string.h>

#include "lib/base/figure.h"
#include "lib/base/printable.h"
#include "symbolize/output/documents/data_table.h"
#include "symbolize/output/documents/document_writer.h"

/* Spreadsheets take an apostrophe to mean text. One that is there already gets another, so that a
 * script can always take the first away. */
static bool needs_apostrophe(const char *text)
{
    char first = text[strspn(text, " ")];
    return first && strchr("=+-@'", first);
}

/* Some spreadsheets also split at semicolons or spaces. */
static void write_text_field(FILE *stream, const char *raw_text)
{
    g_autofree char *text = printable(raw_text);
    const char *quote = strpbrk(text, ",\"; ") ? "\"" : "";
    fprintf(stream, "%s%s", quote, needs_apostrophe(text) ? "'" : "");
    for (const char *next = text; *next; next++) {
        if (*next == '"')
            putc('"', stream);
        putc(*next, stream);
    }
    fputs(quote, stream);
}

static void write_header(FILE *stream, const struct column *columns)
{
    unsigned fields = 0;
    for (const struct column *column = columns; column->title; column++)
        if (column->key)
            fprintf(stream, "%s%s", fields++ ? "," : "", column->key);
    fputs("\r\n", stream);
}

static void write_rows(FILE *stream, const struct block *table, uint64_t total_us)
{
    for (unsigned row = 0; row < table->shapes->len && !ferror(stream); row++) {
        for (unsigned column = 0, fields = 0; column < table->column_count; column++) {
            if (!table->columns[column].key)
                continue;
            if (fields++)
                putc(',', stream);
            union cell cell = table_cell(table, row, column);
            if (column_is_text(&table->columns[column]))
                write_text_field(stream, cell.text);
            else
                fputs(data_literal(table->columns[column].kind, cell, total_us).text, stream);
        }
        fputs("\r\n", stream);
    }
}

static void write_table(const struct document *document, const struct data_table *table,
                        const struct document_output *output)
{
    size_t omitted = 0;
    write_header(output->stream, table->columns);
    for (unsigned index = 0; index < table->parts->len; index++) {
        const struct block *part = table->parts->pdata[index];
        write_rows(output->stream, part, document->total_us);
        omitted += part->omitted_rows;
    }
    if (omitted)
        g_ptr_array_add(output->warnings,
                        g_strdup_printf("%s more row%s left out; see --limit 0 --threshold 0",
                                        figure_count(omitted).text,
                                        omitted == 1 ? " is" : "s are"));
}

static const struct data_table *choose_table(const GArray *tables, const char *key, GError **error)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    for (unsigned index = 0; index < tables->len; index++) {
        const struct data_table *table = &g_array_index(tables, struct data_table, index);
        if (!key || g_ascii_strcasecmp(key, table->key) == 0)
            return table;
        g_string_append_printf(keys, "%s%s", index ? ", " : "", table->key);
    }
    failure_set(error, 0, "this view has no table '%s' here; choose from %s", key, keys->str);
    return NULL;
}

static void pass_on_warnings(const struct document *document, GPtrArray *warnings)
{
    for (unsigned index = 0; index < document->blocks->len; index++) {
        const struct block *block = document->blocks->pdata[index];
        if (block->kind == BLOCK_WARNING)
            g_ptr_array_add(warnings, g_strdup(block->text));
    }
}

bool document_write_csv(const struct document *document, const struct document_output *output,
                        GError **error)
{
    g_autoptr(GArray) tables = data_tables(document);
    pass_on_warnings(document, output->warnings);
    if (tables->len == 0)
        return true;
    const struct data_table *table = choose_table(tables, output->table, error);
    if (!table ||
        !document_output_fits(output, data_table_bytes(table, output->limit_bytes), error))
        return false;
    write_table(document, table, output);
    return true;
}
