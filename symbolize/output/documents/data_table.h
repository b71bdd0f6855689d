/* A document's tables as csv and json hold them: by key, in plain values. */
#pragma once

#include "symbolize/views/document.h"

/* All the tables of one key. */
struct data_table {
    const char *key;
    const struct column *columns; /* of the first */
    GPtrArray *parts;             /* of const struct block */
};

/* Of struct data_table, in the order in which their keys first appear. */
GArray *data_tables(const struct document *document);

/* About how many bytes it takes. Counting stops once that is more than the limit. */
uint64_t data_table_bytes(const struct data_table *table, uint64_t limit_bytes);

enum value_type {
    VALUE_NONE,
    VALUE_INTEGER, /* in `change` */
    VALUE_REAL,
    VALUE_BOOLEAN, /* in `number` */
    VALUE_TEXT,
};

struct value {
    enum value_type type;
    union cell cell;
};

struct value data_value(const struct block *table, unsigned row, unsigned column,
                        uint64_t total_us);
