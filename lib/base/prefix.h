/* Matches names against lists. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* prefixes ends with NULL. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}
