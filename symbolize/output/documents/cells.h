/* The cells of a document's tables: as people read them, and as csv and json hold them. */
#pragma once

#include "symbolize/views/document.h"

/* What a cell of COLUMN_SHARE stands for, from 0 to 1. */
double cell_share(union cell cell, uint64_t total_us);

/* For people, and for any kind of column but the texts. */
struct figure cell_figure(enum column_kind kind, union cell cell, uint64_t total_us);

/* About how many bytes a table and its later parts take. Counting stops beyond the limit. */
uint64_t data_table_bytes(const struct block *table, uint64_t limit_bytes);

/* A cell that is not a text, as csv and json spell it: a number, "true" or "false". It is empty
 * where there is no value. */
struct figure data_literal(enum column_kind kind, union cell cell, uint64_t total_us);
