/* Printable UTF-8 text, measured in the columns of a terminal. */
#pragma once

#include <glib.h>

size_t text_columns(const char *text);

/* How many bytes from the start of text fit into `columns`. */
size_t text_bytes_within(const char *text, size_t columns);

/* Appends text, with its middle replaced by ellipsis if it is wider than `columns`: both ends of a
 * long name tell more than its start. Returns the columns that it took. */
size_t text_append_fitted(GString *line, const char *text, size_t columns, const char *ellipsis);
