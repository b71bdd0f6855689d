/* A document's tables as csv and json hold them: by key, in plain values. */
#pragma once

#include "lib/base/figure.h"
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

/* A cell that is not a text, as both formats spell it: a number, "true" or "false". It is empty
 * where there is no value. */
struct figure data_literal(enum column_kind kind, union cell cell, uint64_t total_us);
