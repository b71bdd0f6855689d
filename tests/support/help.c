#include "tests/support/help.h"

const char *const *all_matches(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new();
    g_regex_match(regex, text, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, scratch_keep(g_match_info_fetch(match, 1)));
    g_ptr_array_add(found, NULL);
    return scratch_keep(g_ptr_array_free(found, false));
}

static const char *const *listed(const struct child *help, const char *pattern)
{
    assert_matches(help->output, pattern);
    return all_matches(help->output, pattern);
}

const char *const *help_commands(void)
{
    return listed(run(STOPFRAME, "--help"), "^  ([a-z]+) +[A-Z]");
}

const char *const *help_long_options(const char *command)
{
    return listed(run(STOPFRAME, command, "--help"), "^  (?:-\\w,|   ) (--[\\w-]+)");
}
