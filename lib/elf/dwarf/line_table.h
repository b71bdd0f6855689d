/* Runs one line program of .debug_line. libdw sorts the rows of all its sequences into one list, in
 * which those of discarded or folded code cannot be told from the others. */
#pragma once

#include <glib.h>

#include "lib/base/memory_range.h"

struct line_row {
    uint64_t address;
    uint32_t file; /* an index for dwarf_filesrc */
    uint32_t line;
};

/* The rows for one piece of code, which a linker keeps, discards or folds as a whole. */
struct line_sequence {
    uint64_t start;
    uint64_t end;
    uint32_t first_row;
    uint32_t row_count; /* at least 1 */
};

struct line_table {
    GArray *rows;
    GArray *sequences;    /* sorted by start */
    uint64_t next_offset; /* of the next program in the section, or UINT64_MAX */
};

/* The addresses of section count from 0. A damaged program gives the sequences before the damage.
 */
struct line_table *line_table_read(struct memory_range section, uint64_t offset);
void line_table_destroy(struct line_table *table);

/* Of the sequences that start last at or before address, sets *first to the first one, and returns
 * their number. There are several if the linker folded identical functions. Sequences at 0
 * are those of discarded code, and are never found. */
unsigned line_table_find(const struct line_table *table, uint64_t address,
                         const struct line_sequence **first);

/* The row of a sequence that applies at address, or NULL. */
const struct line_row *line_table_row(const struct line_table *table,
                                      const struct line_sequence *sequence, uint64_t address);
