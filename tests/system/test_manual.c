/* The manual and the program's own help list the same commands and options. */
#include "tests/support/help.h"

static const char *page(const char *name)
{
    return scratch_read(scratch_printf(SOURCE_DIRECTORY "/man/%s.1", name), NULL);
}

/* Short and long, with their dashes. */
static const char *const *help_options(const char *command)
{
    return all_matches(run(STOPFRAME, command, "--help")->output,
                       "(?:^  |(?<=^  -\\w, )|^      )(--?\\w[\\w-]*)");
}

/* The options on those lines of a command's page that match a pattern, with their dashes. */
static const char *const *page_options(const char *command, const char *pattern)
{
    const char *const *lines = all_matches(page(scratch_printf("stopframe-%s", command)), pattern);
    const char **options = (const char **)all_matches(
        scratch_keep(g_strjoinv("\n", (char **)lines)), "(?:\\bFl | , (?=-))([\\w-]+)");
    for (const char **option = options; *option; option++)
        *option = scratch_printf("-%s", *option);
    return options;
}

/* Adds a line to gaps for each of the words that is not among the others. */
static void find_gaps(GString *gaps, const char *const *words, const char *const *others,
                      const char *place)
{
    for (; *words; words++)
        if (!g_strv_contains(others, *words))
            g_string_append_printf(gaps, "%s lacks %s\n", place, *words);
}

static void expect_no_gaps(GString *gaps)
{
    const char *text = scratch_keep(g_string_free(gaps, false));
    if (*text)
        fail_test("%s", text);
}

TEST(each_page_has_the_options_of_its_command_and_no_others)
{
    GString *gaps = g_string_new("");
    for (const char *const *command = help_commands(); *command; command++) {
        const char *const *in_help = help_options(*command);
        /* Prose may name an option that is described elsewhere, or another command's. */
        const char *const *named = page_options(*command, "^(\\.(?:It )?Fl .*)");
        const char *const *described = page_options(*command, "^(\\.It Fl .*)");
        find_gaps(gaps, in_help, named, scratch_printf("stopframe-%s(1)", *command));
        find_gaps(gaps, described, in_help, scratch_printf("%s --help", *command));
    }
    expect_no_gaps(gaps);
}

TEST(the_first_page_has_every_command_and_no_others)
{
    GString *gaps = g_string_new("");
    const char *const *in_page = all_matches(page("stopframe"), "^\\.It Cm (\\w+)$");
    find_gaps(gaps, help_commands(), in_page, "stopframe(1)");
    find_gaps(gaps, in_page, help_commands(), "--help");
    expect_no_gaps(gaps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(each_page_has_the_options_of_its_command_and_no_others),
        scratch_test(the_first_page_has_every_command_and_no_others),
    };
    return run_test_group(tests);
}
