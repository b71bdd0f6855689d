#include "tests/support/testing.h"

#include <stdio.h>
#include <string.h>

/* These print for themselves, because cmocka cuts a message off at 1 KiB. */

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if ((strstr(text, part) != NULL) == wanted)
        return;
    fprintf(stderr, "'%s' should%s be in:\n%s\n", part, wanted ? "" : " not", text);
    _fail(file, line);
}

void check_matches(const char *text, const char *pattern, const char *file, int line)
{
    if (g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return;
    fprintf(stderr, "/%s/ should match:\n%s\n", pattern, text);
    _fail(file, line);
}

void check_between(const char *name, double value, double low, double high, const char *file,
                   int line)
{
    if (value >= low && value <= high)
        return;
    fprintf(stderr, "%s is %g, and should be between %g and %g\n", name, value, low, high);
    _fail(file, line);
}
