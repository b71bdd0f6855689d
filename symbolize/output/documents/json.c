/* A whole document as one JSON object. */
#include <string.h>

#include "symbolize/output/documents/cells.h"
#include "symbolize/output/documents/document_writer.h"
#include "symbolize/output/json_writer.h"

enum {
    LAYOUT_VERSION = 1 /* stays while fields are only added */
};

static void write_cell(struct json_writer *json, const struct column *column, union cell cell,
                       uint64_t total_us)
{
    if (column_is_text(column)) {
        json_text(json, column->key, cell.text);
        return;
    }
    struct figure literal = data_literal(column->kind, cell, total_us);
    const char *text = *literal.text ? literal.text : "null";
    json_verbatim(json, column->key, text, strlen(text));
}

static void write_rows(struct json_writer *json, const struct block *table, uint64_t total_us)
{
    for (unsigned row = 0; row < table->shapes->len; row++) {
        json_begin_object(json, NULL);
        for (unsigned column = 0; column < table->column_count; column++)
            if (table->columns[column].key)
                write_cell(json, &table->columns[column], table_cell(table, row, column), total_us);
        json_end_object(json);
    }
}

static void write_tables(struct json_writer *json, const struct document *document)
{
    json_begin_object(json, "tables");
    for (unsigned index = 0; index < document->blocks->len; index++) {
        const struct block *table = document_block(document, index);
        if (!table->is_first_part)
            continue;
        json_begin_array(json, table->label);
        for (; table; table = table->next_part)
            write_rows(json, table, document->total_us);
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_remarks(struct json_writer *json, const struct document *document)
{
    json_begin_array(json, "remarks");
    for (unsigned index = 0; index < document->blocks->len; index++) {
        const struct block *block = document_block(document, index);
        if (block->kind == BLOCK_TABLE)
            continue;
        json_begin_object(json, NULL);
        json_text(json, "kind", block_kind_names[block->kind]);
        if (block->kind == BLOCK_FACT)
            json_text(json, "label", block->label);
        json_text(json, "text", block->text);
        json_end_object(json);
    }
    json_end_array(json);
}

bool document_write_json(const struct document *document, const struct document_output *output,
                         GError **error)
{
    uint64_t bytes = 0;
    for (unsigned index = 0; index < document->blocks->len; index++)
        if (document_block(document, index)->is_first_part)
            bytes += data_table_bytes(document_block(document, index), output->limit_bytes);
    if (!document_output_fits(output, bytes, error))
        return false;
    struct json_writer *json = json_start(output->stream, true);
    json_integer(json, "version", LAYOUT_VERSION);
    json_text(json, "view", document->view);
    json_text(json, "mode", document->mode);
    json_text(json, "slice", document->slice);
    if (document->gate)
        json_text(json, "gate", document->gate);
    json_integer(json, "total_us", (int64_t)document->total_us);
    write_tables(json, document);
    write_remarks(json, document);
    json_finish(json);
    return true;
}
