#include "cli/command.h"

#include <glib.h>
#include <stdlib.h>

#include "cli/message.h"

static const struct argp_option help_options[] = {
    {"help", 'h', NULL, 0, "Show this help", -1},
    {0},
};

G_GNUC_NORETURN static void exit_with_hint(const struct argp_state *state)
{
    fprintf(stderr, "Try '%s --help'.\n", state->name);
    exit(STATUS_MISUSE);
}

static error_t parse_help(int key, char *argument G_GNUC_UNUSED, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = state->input;
        /* argp's own hint names --usage. getopt still says what is wrong with an option. */
        state->err_stream = NULL;
    }
    if (key == ARGP_KEY_ERROR)
        exit_with_hint(state);
    if (key != 'h')
        return ARGP_ERR_UNKNOWN;
    argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    return 0;
}

void command_parse(const struct argp *parser, int argc, char **argv, void *input)
{
    const struct argp_child children[] = {{.argp = parser}, {0}};
    const struct argp root = {.options = help_options, .parser = parse_help, .children = children};
    argp_parse(&root, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, input);
}

void command_misuse(const struct argp_state *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    message("%s", text);
    g_free(text);
    exit_with_hint(state);
}

size_t command_choose(const struct argp_state *state, const char *option, const char *value,
                      const char *const *names)
{
    for (size_t index = 0; names[index]; index++)
        if (g_ascii_strcasecmp(names[index], value) == 0)
            return index;
    g_autofree char *choices = g_strjoinv(", ", (char **)names);
    command_misuse(state, "%s cannot be '%s'; choose from %s", option, value, choices);
}
