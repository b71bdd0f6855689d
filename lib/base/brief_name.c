#include "lib/base/brief_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* The length of `operator<<` or the like at text, or 0. */
static size_t operator_length(const char *text)
{
    static const char word[] = "operator";
    return strncmp(text, word, strlen(word)) == 0
               ? strlen(word) + strspn(text + strlen(word), "<>=-")
               : 0;
}

/* Rust's `<Type as Trait>::method` has brackets that follow no name, and they stay, as do those
 * of `module::<impl Type>::method`. Those of `function::<Type>` are arguments. */
static bool opens_arguments(const char *name, const char *bracket)
{
    if (bracket > name && bracket[-1] == ':')
        return !g_str_has_prefix(bracket, "<impl ");
    return bracket > name && (g_ascii_isalnum(bracket[-1]) || strchr("_)] ", bracket[-1]));
}

static char *keep_levels(const char *name, size_t levels)
{
    GString *brief = g_string_new(NULL);
    size_t depth = 0, length;
    for (const char *next = name; *next; next += length) {
        length = operator_length(next) ?: (next[0] == '-' && next[1] == '>' ? 2 : 1);
        if (*next == '>' && depth > 0)
            depth--;
        if (depth <= levels)
            g_string_append_len(brief, next, length);
        if (*next == '<' && (depth > 0 || opens_arguments(name, next)))
            depth++;
    }
    if (depth > 0)
        g_string_assign(brief, name);
    return g_string_free(brief, false);
}

char *brief_name(const char *name)
{
    return keep_levels(name, 0);
}

char *name_within(const char *name, size_t bytes)
{
    enum {
        MAX_LEVELS = 3
    };
    char *text = g_strdup(name);
    for (int levels = MAX_LEVELS; levels >= 0 && strlen(text) > bytes; levels--) {
        g_free(text);
        text = keep_levels(name, levels);
    }
    return text;
}
