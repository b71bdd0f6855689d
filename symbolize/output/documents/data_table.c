#include "symbolize/output/documents/data_table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "symbolize/output/documents/cell_figure.h"

enum {
    BYTES_PER_CELL = 16
};

static const double REAL_STEPS = 1e9; /* further digits would be noise */

static void clear_table(void *table)
{
    g_ptr_array_unref(((struct data_table *)table)->parts);
}

static struct data_table *table_for(GArray *tables, const struct block *block)
{
    unsigned index = 0;
    while (index < tables->len &&
           !g_str_equal(g_array_index(tables, struct data_table, index).key, block->label))
        index++;
    if (index == tables->len)
        g_array_append_vals(
            tables, &(struct data_table){block->label, block->columns, g_ptr_array_new()}, 1);
    return &g_array_index(tables, struct data_table, index);
}

GArray *data_tables(const struct document *document)
{
    GArray *tables = g_array_new(false, false, sizeof(struct data_table));
    g_array_set_clear_func(tables, clear_table);
    for (unsigned index = 0; index < document->blocks->len; index++) {
        struct block *block = document->blocks->pdata[index];
        if (block->kind == BLOCK_TABLE && block->label)
            g_ptr_array_add(table_for(tables, block)->parts, block);
    }
    return tables;
}

static uint64_t row_bytes(const struct block *table, unsigned row)
{
    uint64_t bytes = 0;
    for (unsigned index = 0; index < table->column_count; index++) {
        const struct column *column = &table->columns[index];
        if (column->key)
            bytes += BYTES_PER_CELL +
                     (column_is_text(column) ? strlen(table_cell(table, row, index).text) : 0);
    }
    return bytes;
}

uint64_t data_table_bytes(const struct data_table *table, uint64_t limit_bytes)
{
    uint64_t bytes = 0;
    for (unsigned index = 0; index < table->parts->len; index++) {
        const struct block *part = table->parts->pdata[index];
        for (unsigned row = 0; row < part->shapes->len && bytes <= limit_bytes; row++)
            bytes += row_bytes(part, row);
    }
    return bytes;
}

struct figure data_literal(enum column_kind kind, union cell cell, uint64_t total_us)
{
    struct figure literal = {""};
    bool is_real = kind == COLUMN_SHARE || kind == COLUMN_FRACTION ||
                   kind == COLUMN_SIGNED_FRACTION || kind == COLUMN_REAL;
    double real = kind == COLUMN_SHARE ? cell_share(cell, total_us) : cell.real;
    if (kind == COLUMN_FLAG)
        g_strlcpy(literal.text, cell.number ? "true" : "false", sizeof literal.text);
    else if (!is_real)
        g_snprintf(literal.text, sizeof literal.text, "%" PRId64, cell.change);
    else if (isfinite(real))
        g_ascii_formatd(literal.text, sizeof literal.text, "%.15g",
                        round(real * REAL_STEPS) / REAL_STEPS);
    return literal;
}
