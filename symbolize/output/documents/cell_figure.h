/* The numbers in a document's cells, as people read them. */
#pragma once

#include "lib/base/figure.h"
#include "symbolize/views/document.h"

/* What a cell of COLUMN_SHARE stands for, from 0 to 1. */
double cell_share(union cell cell, uint64_t total_us);

/* For any kind of column but the texts. */
struct figure cell_figure(enum column_kind kind, union cell cell, uint64_t total_us);
