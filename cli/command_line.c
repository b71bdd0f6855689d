#include "cli/command_line.h"

#include <argp.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/message.h"

enum {
    FIRST_LONG_KEY = 0x100 /* argp's key for an option without a letter is this plus its index */
};

struct parse {
    const struct command_line *line;
    char **rest;
};

static const char *command_name;

G_GNUC_NORETURN static void exit_with_hint(void)
{
    fprintf(stderr, "Try '%s --help'.\n", command_name);
    exit(STATUS_MISUSE);
}

void command_misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    message("%s", text);
    g_free(text);
    exit_with_hint();
}

unsigned command_choose(const char *option, const char *value, const char *const *names)
{
    for (unsigned index = 0; names[index]; index++)
        if (g_ascii_strcasecmp(names[index], value) == 0)
            return index;
    g_autofree char *choices = g_strjoinv(", ", (char **)names);
    command_misuse("%s cannot be '%s'; choose from %s", option, value, choices);
}

static int parse_number(const char *option, const char *text, unsigned least)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, least, G_MAXINT, &number, NULL))
        command_misuse("%s needs a whole number from %u up, not '%s'", option, least, text);
    return (int)number;
}

static void take_value(const struct command_option *option, const char *value)
{
    g_autofree char *name = g_strconcat("--", option->name, NULL);
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else if (option->count)
        *option->count = parse_number(name, value, 0);
    else if (option->positive)
        *option->positive = parse_number(name, value, 1);
    else if (option->choice)
        *option->choice = command_choose(name, value, option->choices);
    else if (option->take)
        option->take(name, value, option->place);
}

static const struct command_option *option_at(const struct command_line *line, unsigned index)
{
    return &g_array_index(line->options, struct command_option, index);
}

static int key_at(const struct command_line *line, unsigned index)
{
    return option_at(line, index)->letter ?: (int)(FIRST_LONG_KEY + index);
}

static error_t parse_key(int key, char *value, struct argp_state *state)
{
    struct parse *parse = state->input;
    const struct command_line *line = parse->line;
    for (unsigned index = 0; index < line->options->len; index++)
        if (key == key_at(line, index)) {
            take_value(option_at(line, index), value);
            return 0;
        }
    if (key == ARGP_KEY_INIT)
        state->err_stream =
            NULL; /* argp's own hint names --usage. getopt still says what is wrong. */
    else if (key == ARGP_KEY_ERROR)
        exit_with_hint();
    else if (key == 'h')
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    else if (key == ARGP_KEY_ARG && line->take_operand)
        line->take_operand(value, line->context);
    else if (key == ARGP_KEY_ARGS)
        parse->rest = state->argv + state->next;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

void command_line_add(struct command_line *line, const struct command_option *table)
{
    line->options = line->options ?: g_array_new(false, false, sizeof *table);
    for (; table->name || table->group; table++)
        g_array_append_vals(line->options, table, 1);
}

static GArray *argp_options(const struct command_line *line)
{
    GArray *rows = g_array_new(true, false, sizeof(struct argp_option));
    g_array_append_vals(rows, &(struct argp_option){"help", 'h', NULL, 0, "Show this help", -1}, 1);
    int group = 0;
    for (unsigned index = 0; index < line->options->len; index++) {
        const struct command_option *option = option_at(line, index);
        group = option->group ?: group;
        struct argp_option row = {
            .name = option->name,
            .key = option->name ? key_at(line, index) : 0,
            .arg = option->value_name,
            .flags = option->is_value_optional ? OPTION_ARG_OPTIONAL : 0,
            .doc = option->help ?: option->heading,
            .group = group,
        };
        if (row.doc)
            g_array_append_val(rows, row);
    }
    return rows;
}

char **command_line_parse(struct command_line *line, int argc, char **argv)
{
    g_autoptr(GArray) rows = argp_options(line);
    struct argp parser = {(void *)rows->data, parse_key, line->usage, .doc = line->description};
    struct parse parse = {.line = line};
    command_name = argv[0];
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &parse);
    g_clear_pointer(&line->options, g_array_unref);
    return parse.rest;
}
