#include "cli/output_options.h"

#include "cli/command.h"
#include "cli/message.h"

enum {
    OPTION_FULL_NAMES = 800,
    OPTION_WIDTH,
};

static const struct argp_option option_table[] = {
    {"output", 'o', "OUT", 0, "Write to OUT, whose suffix implies a format", 5},
    {"width", OPTION_WIDTH, "COLUMNS", 0,
     "Fit text to this width; 0 for no limit (default: the terminal's)", 5},
    {"full-names", OPTION_FULL_NAMES, NULL, 0, "Do not shorten long template names in text", 5},
    {0},
};

int parse_row_count(const struct argp_state *state, const char *option, const char *text)
{
    guint64 count;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &count, NULL))
        command_misuse(state, "%s needs a whole number from 0 up, not '%s'", option, text);
    return (int)count;
}

static double parse_threshold(const struct argp_state *state, const char *text)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);
    if (end == text || (*end && !g_str_equal(end, "%")) || !(percent >= 0 && percent <= 100))
        command_misuse(state, "--threshold needs a percentage from 0 to 100, not '%s'", text);
    return percent / 100;
}

error_t parse_report_option(int key, char *value, const struct argp_state *state,
                            struct report_options *options)
{
    switch (key) {
    case 'm':
        options->selection.mode = command_choose(state, "--mode", value, time_mode_names);
        return 0;
    case 'n':
        options->limit = parse_row_count(state, "--limit", value);
        return 0;
    case 't':
        options->threshold = parse_threshold(state, value);
        return 0;
    case OPTION_TABLE:
        options->table = value;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

void check_table_option(const struct argp_state *state, const struct report_options *options,
                        const char *const *format_names)
{
    if (options->table && !g_str_equal(format_names[options->format], "csv"))
        command_misuse(state, "--table goes with --format csv");
}

struct report_options report_options_default(const struct file_search *search)
{
    return (struct report_options){.limit = REPORT_VIEW_DEFAULT,
                                   .depth = REPORT_VIEW_DEFAULT,
                                   .threshold = REPORT_VIEW_DEFAULT,
                                   .search = search};
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct output_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        *options = (struct output_options){.path = "-", .width = -1};
        return 0;
    case 'o':
        options->path = value;
        return 0;
    case OPTION_WIDTH:
        options->width = parse_row_count(state, "--width", value);
        return 0;
    case OPTION_FULL_NAMES:
        options->full_names = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp output_options_parser = {.options = option_table, .parser = parse_option};

bool output_options_open(const struct output_options *options, struct output *output,
                         struct text_style *style, GError **error)
{
    if (!output_open(output, options->path, error))
        return false;
    *style = output_style(output);
    style->full_names = options->full_names;
    if (options->width >= 0 || options->full_names)
        style->columns = MAX(options->width, 0);
    return true;
}

bool promises_other_format(const char *path)
{
    return g_regex_match_simple("\\.(gz|pdf|png)$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

void flush_warnings(GPtrArray *warnings)
{
    for (unsigned index = 0; index < warnings->len; index++)
        message("warning: %s", (const char *)warnings->pdata[index]);
    g_ptr_array_set_size(warnings, 0);
}
