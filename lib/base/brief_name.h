/* Shortens function names by leaving out template arguments. */
#pragma once

#include <stddef.h>

/* A copy, to be freed with g_free, with `<>` in place of each list of template arguments. */
char *brief_name(const char *name);

/* The same, but it keeps the outer levels of arguments as long as the name fits in `bytes`. */
char *name_within(const char *name, size_t bytes);
