/* The content of a view, without its layout: headings, notes and tables. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/figure.h"

/* In csv and json a share or a fraction is a number from 0 to 1, and a time is in microseconds. */
enum column_kind {
    COLUMN_SHARE,       /* microseconds, shown as a share of the document's total */
    COLUMN_TIME,        /* microseconds */
    COLUMN_NUMBER,      /* an id or a line: 0 is shown as nothing */
    COLUMN_COUNT,       /* 0 is shown as 0 */
    COLUMN_FLAG,        /* in `number`: "yes" or nothing, and true or false in csv and json */
    COLUMN_SIGNED_TIME, /* microseconds, in `change` */
    COLUMN_FRACTION,    /* in `real`, where 1 is shown as 100%. In any `real`, NAN is no value. */
    COLUMN_SIGNED_FRACTION,
    COLUMN_REAL,     /* in `real`, shown with two decimals */
    COLUMN_WORD,     /* a short text that is always shown whole, anywhere in the row */
    COLUMN_VERBATIM, /* stands in for COLUMN_NAME, and is only ever cut at the right */
    COLUMN_NAME,     /* what the row is about; each table that text shows has one */
    COLUMN_DETAIL,   /* text after the name, which is dropped where there is no room */
};

/* The title of a column that text leaves out. */
extern const char NOT_IN_TEXT[];

struct column {
    const char *title; /* NULL ends a list of columns */
    enum column_kind kind;
    /* Its field in csv and json, with the unit: "self_us", "self_share". NULL leaves it out. */
    const char *key;
};

/* A column that is only in csv and json. */
/* clang-format off */
#define FIELD(kind, key) {NOT_IN_TEXT, COLUMN_##kind, key}
/* clang-format on */

union cell {
    uint64_t number;
    int64_t change;
    double real;
    const char *text; /* not yet printable; must live as long as the document */
};

/* Where a row stands in a tree. An only child is not indented, so that long chains stay readable.
 */
enum branch {
    BRANCH_NONE,
    BRANCH_MIDDLE, /* starts a branch that has siblings below it */
    BRANCH_LAST,
};

struct row_shape {
    uint32_t level; /* how many branches it lies in, counting one that it starts */
    enum branch branch;
    bool inlined;
};

enum block_kind {
    BLOCK_TITLE,   /* one line, with a gap above it unless it is the first */
    BLOCK_NOTE,    /* a paragraph */
    BLOCK_FACT,    /* a paragraph with a label beside it */
    BLOCK_WARNING, /* a paragraph that stands out */
    BLOCK_TABLE,
};

/* "title" and the like, as json and the page call them. */
extern const char *const block_kind_names[];

struct block {
    enum block_kind kind;
    const char *label; /* of a fact, or the key of a table */
    char *text;
    /* Of a table: */
    const struct column *columns;
    unsigned column_count;
    GArray *cells; /* row by row */
    GArray *shapes;
    size_t omitted_rows;     /* by a limit or a threshold */
    struct block *next_part; /* the next table with the same key, or NULL */
    bool is_first_part;      /* it has a key, which no earlier table has */
};

struct document {
    uint64_t total_us;
    GPtrArray *blocks;
    GPtrArray *texts;
    /* What the whole document is about, for json alone. Only a diff has a gate. */
    const char *view, *mode, *slice, *gate;
};

struct document *document_create(uint64_t total_us);
void document_destroy(struct document *document);

/* A text that lives as long as the document. */
G_GNUC_PRINTF(2, 3) const char *document_printf(struct document *document, const char *format, ...);

/* The same for a text from g_malloc, which the document then owns. */
const char *document_take(struct document *document, char *text);

/* label must live as long as the document, and the block takes text, which is from g_malloc. The
 * macros take a format and its arguments. */
struct block *document_add_block(struct document *document, enum block_kind kind, const char *label,
                                 char *text);
#define document_add_text(document, kind, ...)                                                     \
    document_add_block(document, kind, NULL, g_strdup_printf(__VA_ARGS__))
#define document_add_fact(document, label, ...)                                                    \
    document_add_block(document, BLOCK_FACT, label, g_strdup_printf(__VA_ARGS__))

/* Adds to the text of the last block. */
G_GNUC_PRINTF(2, 3) void document_append(struct document *document, const char *format, ...);

/* The document owns the table. key is its name in csv and json; key and columns must live as long
 * as the document. In csv and json, tables of one key are joined, a table whose key is NULL is left
 * out, and the first table is the main one. */
struct block *document_add_table(struct document *document, const char *key,
                                 const struct column *columns);

/* Both take one cell for each column, written as the initializer of a union cell. */
#define table_add_row(table, ...) table_add_tree_row(table, (struct row_shape){0}, __VA_ARGS__)
#define table_add_tree_row(table, shape, ...)                                                      \
    table_add_cells(table, shape, (union cell[]){__VA_ARGS__},                                     \
                    sizeof((union cell[]){__VA_ARGS__}) / sizeof(union cell))
void table_add_cells(struct block *table, struct row_shape shape, const union cell *cells,
                     size_t count);

static inline struct block *document_block(const struct document *document, unsigned index)
{
    return document->blocks->pdata[index];
}

static inline union cell table_cell(const struct block *table, unsigned row, unsigned column)
{
    return g_array_index(table->cells, union cell, (size_t)row * table->column_count + column);
}

static inline bool column_is_text(const struct column *column)
{
    return column->kind >= COLUMN_WORD;
}
