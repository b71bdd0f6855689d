#include "report.h"

#include "cli/command.h"
#include "cli/file_options.h"
#include "cli/message.h"
#include "cli/output_options.h"
#include "cli/slice_options.h"

enum {
    OPTION_ASSEMBLY = 256,
    OPTION_DEPTH,
    OPTION_FUNCTION,
    OPTION_NO_SOURCE,
    OPTION_SOURCE_DIRECTORY,
};

struct arguments {
    GPtrArray *paths;
    GPtrArray *source_directories;
    struct output_options output;
    struct report_options options;
    struct file_options files;
    struct slice slice;
    bool format_given;
};

static const struct argp_option option_table[] = {
    {NULL, 0, NULL, 0, "What to show:", 1},
    {"mode", 'm', "MODE", 0, "Count cpu (default), wall or wait time", 0},
    {"view", 'v', "VIEW", 0, "One of the views", 0},
    {"function", OPTION_FUNCTION, "NAME", 0,
     "In functions, tree, callers and lines: only this function, or those with NAME in their names",
     0},
    {"asm", OPTION_ASSEMBLY, NULL, 0, "In lines, with --function: show its instructions", 0},
    {"source-dir", OPTION_SOURCE_DIRECTORY, "DIR", 0,
     "Look for moved source files under DIR; may repeat", 0},
    {"no-source", OPTION_NO_SOURCE, NULL, 0, "Leave the text of source files out", 0},
    {NULL, 0, NULL, 0, "How much of it:", 2},
    {"limit", 'n', "ROWS", 0, "At most so many rows; 0 for all", 0},
    {"threshold", 't', "PERCENT", 0,
     "Leave out rows with less of the time (default: 0.5 in tree and callers); without a view, "
     "merge such calls into [other]",
     0},
    {"depth", OPTION_DEPTH, "LEVELS", 0, "At most so many levels of tree and callers", 0},
    {NULL, 0, NULL, 0, "Where and how:", 5},
    {"format", 'f', "FORMAT", 0,
     "For a view: text (default), csv or json. For the whole profile: html, svg, folded, pprof, "
     "speedscope, firefox or callgrind",
     0},
    {"table", OPTION_TABLE, "NAME", 0, "In csv: this table of the view, in place of its first", 0},
    {0},
};

static const char help[] =
    "Show where the time went in one or more recordings.\n"
    "FILE is " DEFAULT_RECORDING " if none is given, and standard input for '-'.\v"
    "Examples:\n"
    "  stopframe report                       a summary of " DEFAULT_RECORDING "\n"
    "  stopframe report --view tree           who calls what\n"
    "  stopframe report --mode wait           where the threads waited\n"
    "  stopframe report -v callers --function malloc\n"
    "  stopframe report --thread worker --from 10s --focus parse\n"
    "  stopframe report a.rec b.rec -o both.folded\n\n"
    "See also stopframe-report(1).";

/* Spells out the views, so that a new one needs no edit here. argp frees a text that is new. */
static char *filter_help(int key, const char *text, void *input G_GNUC_UNUSED)
{
    if (key != 'v')
        return (char *)text;
    const char *const *name = report_view_names();
    GString *list = g_string_append(g_string_new(*name), " (default)");
    while (*++name)
        g_string_append_printf(list, "%s%s", name[1] ? ", " : " or ", *name);
    return g_string_free(list, false);
}

static void add_path(const struct argp_state *state, struct arguments *arguments, char *path)
{
    if (g_str_equal(path, "-") &&
        g_ptr_array_find_with_equal_func(arguments->paths, path, g_str_equal, NULL))
        command_misuse(state, "standard input can be read only once");
    g_ptr_array_add(arguments->paths, path);
}

static void check_combination(const struct argp_state *state, const struct report_options *options)
{
    if (options->function && !report_takes_function(options))
        command_misuse(state, "--function goes with --view functions, tree, callers or lines, as "
                              "text, csv or json; --focus goes with any");
    if (options->assembly &&
        !(options->function && g_str_equal(report_view_names()[options->view], "lines")))
        command_misuse(state, "--asm goes with --view lines and --function NAME");
    check_table_option(state, options, report_format_names());
}

static void complete(const struct argp_state *state, struct arguments *arguments)
{
    struct report_options *options = &arguments->options;
    if (arguments->paths->len == 0)
        g_ptr_array_add(arguments->paths, DEFAULT_RECORDING);
    g_ptr_array_add(arguments->paths, NULL);
    if (!arguments->format_given && !report_format_for_path(arguments->output.path) &&
        promises_other_format(arguments->output.path))
        command_misuse(state, "there is no format that suits %s; choose one with --format",
                       arguments->output.path);
    if (!arguments->format_given)
        options->format = report_format_for_path(arguments->output.path);
    g_ptr_array_add(arguments->source_directories, NULL);
    options->source_directories = (const char *const *)arguments->source_directories->pdata;
    check_combination(state, options);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct report_options *options = &arguments->options;
    switch (key) {
    case 'v':
        options->view = command_choose(state, "--view", value, report_view_names());
        return 0;
    case 'f':
        options->format = command_choose(state, "--format", value, report_format_names());
        arguments->format_given = true;
        return 0;
    case OPTION_DEPTH:
        options->depth = parse_row_count(state, "--depth", value);
        return 0;
    case OPTION_FUNCTION:
        options->function = value;
        return 0;
    case OPTION_ASSEMBLY:
        options->assembly = true;
        return 0;
    case OPTION_NO_SOURCE:
        options->no_source = true;
        return 0;
    case OPTION_SOURCE_DIRECTORY:
        add_directory(state, "--source-dir", arguments->source_directories, value);
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->files;
        state->child_inputs[1] = &arguments->slice;
        state->child_inputs[2] = &arguments->output;
        return 0;
    case ARGP_KEY_ARG:
        add_path(state, arguments, value);
        return 0;
    case ARGP_KEY_END:
        complete(state, arguments);
        return 0;
    default:
        return parse_report_option(key, value, state, options);
    }
}

static bool write_report(const struct profile *profile, struct arguments *arguments,
                         GPtrArray *warnings, GError **error)
{
    struct output output;
    return output_options_open(&arguments->output, &output, &arguments->options.style, error) &&
           output_close(&output,
                        report_write(profile, &arguments->options, output.stream, warnings, error),
                        error);
}

int report_command(int argc, char **argv)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GPtrArray) source_directories = g_ptr_array_new();
    struct arguments arguments = {
        .paths = paths,
        .source_directories = source_directories,
        .options = report_options_default(&arguments.files.search),
    };
    const struct argp_child children[] = {{.argp = &file_options_parser},
                                          {.argp = &slice_options_parser},
                                          {.argp = &output_options_parser},
                                          {0}};
    const struct argp parser = {.options = option_table,
                                .parser = parse_option,
                                .args_doc = "[FILE...]",
                                .doc = help,
                                .children = children,
                                .help_filter = filter_help};
    command_parse(&parser, argc, argv, &arguments);

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    struct profile *profile =
        profile_load((const char *const *)paths->pdata, &arguments.files.search, warnings, &error);
    flush_warnings(warnings);
    bool succeeded = profile && profile_slice(profile, &arguments.slice, warnings, &error) &&
                     report_prepare(profile, &arguments.options, &error) &&
                     write_report(profile, &arguments, warnings, &error);
    profile_destroy(profile);
    file_options_deinit(&arguments.files);
    slice_options_deinit(&arguments.slice);
    flush_warnings(warnings);
    if (!succeeded)
        message("%s", error->message);
    return succeeded ? STATUS_OK : STATUS_FAILURE;
}
