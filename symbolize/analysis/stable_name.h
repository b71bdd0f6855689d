/* The suffixes that compilers add to the names of functions, and add differently in the next build.
 */
#pragma once

#include <stdbool.h>

/* The name without them, to be freed with g_free. It is empty only if name is. */
char *stable_name(const char *name);

/* Whether name is that of the function, or of a copy or a piece that a compiler made of it. */
bool is_function_or_clone(const char *name, const char *function);

/* Whether a symbol is a piece that was split off a function, and that the function calls. */
bool is_called_piece(const char *symbol);
