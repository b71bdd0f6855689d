/* One table of a document, by RFC 4180. */
#include <string.h>

#include "lib/base/printable.h"
#include "symbolize/output/documents/cells.h"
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

static void write_table(const struct document *document, const struct block *table,
                        const struct document_output *output)
{
    for (unsigned column = 0, fields = 0; column < table->column_count; column++)
        if (table->columns[column].key)
            fprintf(output->stream, "%s%s", fields++ ? "," : "", table->columns[column].key);
    fputs("\r\n", output->stream);
    size_t omitted = 0;
    for (; table; table = table->next_part) {
        write_rows(output->stream, table, document->total_us);
        omitted += table->omitted_rows;
    }
    if (omitted)
        g_ptr_array_add(output->warnings,
                        g_strdup_printf("%s more row%s left out; see --limit 0 --threshold 0",
                                        figure_count(omitted).text,
                                        omitted == 1 ? " is" : "s are"));
}

bool document_write_csv(const struct document *document, const struct document_output *output,
                        GError **error)
{
    const struct block *table = NULL;
    g_autoptr(GString) keys = g_string_new(NULL);
    for (unsigned index = 0; index < document->blocks->len; index++) {
        const struct block *block = document_block(document, index);
        if (block->kind == BLOCK_WARNING)
            g_ptr_array_add(output->warnings, g_strdup(block->text));
        if (!block->is_first_part)
            continue;
        g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", block->label);
        if (!table && (!output->table || g_ascii_strcasecmp(output->table, block->label) == 0))
            table = block;
    }
    if (!table)
        return keys->len == 0 || fail(error, "this view has no table '%s' here; choose from %s",
                                      output->table, keys->str);
    if (!document_output_fits(output, data_table_bytes(table, output->limit_bytes), error))
        return false;
    write_table(document, table, output);
    return true;
}
