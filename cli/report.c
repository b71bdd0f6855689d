#include "cli/command.h"
#include "cli/message.h"
#include "cli/output_name.h"
#include "cli/report_arguments.h"

struct arguments {
    struct report_arguments shared;
    GArray *paths; /* of texts, ending with NULL */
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

/* Spells out the views, so that a new one needs no edit here. Free it with g_free. */
static char *describe_views(void)
{
    const char *const *name = report_view_names();
    GString *list = g_string_append(g_string_new(*name), " (default)");
    while (*++name)
        g_string_append_printf(list, "%s%s", name[1] ? ", " : " or ", *name);
    return g_string_free(list, false);
}

static void take_path(const char *path, void *context)
{
    struct arguments *arguments = context;
    report_arguments_add_path(&arguments->shared, arguments->paths, path);
}

static unsigned format_for_path(const char *path)
{
    if (!report_format_for_path(path) && promises_other_format(path))
        command_misuse("there is no format that suits %s; choose one with --format", path);
    return report_format_for_path(path);
}

static void complete(struct arguments *arguments)
{
    struct report_options *options = &arguments->shared.report;
    if (arguments->paths->len == 0)
        take_path(DEFAULT_RECORDING, arguments);
    if (options->format == NOT_CHOSEN)
        options->format = format_for_path(arguments->shared.output_path);
    if (options->function && !report_takes_function(options))
        command_misuse("--function goes with --view functions, tree, callers or lines, as "
                       "text, csv or json; --focus goes with any");
    if (options->assembly &&
        !(options->function && g_str_equal(report_view_names()[options->view], "lines")))
        command_misuse("--asm goes with --view lines and --function NAME");
    report_arguments_check_table(&arguments->shared, report_format_names());
}

static void parse(struct arguments *arguments, int argc, char **argv)
{
    struct report_options *options = &arguments->shared.report;
    g_autofree char *views = describe_views();
    const struct command_option table[] = {
        {.group = 1, .heading = "What to show:"},
        {"mode", 'm', "MODE", "Count cpu (default), wall or wait time",
         .choice = &options->selection.mode, time_mode_names},
        {"view", 'v', "VIEW", views, .choice = &options->view, report_view_names()},
        {"function", 0, "NAME",
         "In functions, tree, callers and lines: only this function, or those with NAME in their "
         "names",
         .text = &options->function},
        {"asm", 0, NULL, "In lines, with --function: show its instructions",
         .flag = &options->assembly},
        {"source-dir", 0, "DIR", "Look for moved source files under DIR; may repeat",
         .take = take_directory, &options->source_directories},
        {"no-source", 0, NULL, "Leave the text of source files out", .flag = &options->no_source},
        {.group = 2, .heading = "How much of it:"},
        {"limit", 'n', "ROWS", "At most so many rows; 0 for all", .count = &options->limit},
        {"threshold", 't', "PERCENT",
         "Leave out rows with less of the time (default: 0.5 in tree and callers); without a view, "
         "merge such calls into [other]",
         .take = take_threshold, &options->threshold},
        {"depth", 0, "LEVELS", "At most so many levels of tree and callers",
         .count = &options->depth},
        {.group = 5},
        {"format", 'f', "FORMAT",
         "For a view: text (default), csv or json. For the whole profile: html, svg, folded, "
         "pprof, speedscope, firefox or callgrind",
         .choice = &options->format, report_format_names()},
        {"table", 0, "NAME", "In csv: this table of the view, in place of its first",
         .text = &options->table},
        {0},
    };
    struct command_line line = {"[FILE...]", help, take_path, .context = arguments};
    command_line_add(&line, table);
    report_arguments_parse(&arguments->shared, &line, argc, argv);
    complete(arguments);
}

int report_command(int argc, char **argv)
{
    g_autoptr(GArray) paths = g_array_new(true, false, sizeof(char *));
    struct arguments arguments = {.paths = paths};
    struct report_arguments *shared = &arguments.shared;
    report_arguments_init(shared);
    parse(&arguments, argc, argv);
    shared->slice.wanted_function = shared->report.function;

    g_autoptr(GError) error = NULL;
    struct profile *profile =
        profile_load((void *)paths->data, &shared->files.search, shared->warnings, &error);
    report_arguments_flush_warnings(shared);
    bool succeeded = profile && profile_slice(profile, &shared->slice, shared->warnings, &error) &&
                     report_prepare(profile, &shared->report, &error) &&
                     report_arguments_write(shared, profile, &error);
    profile_destroy(profile);
    report_arguments_flush_warnings(shared);
    g_free((void *)shared->report.source_directories);
    report_arguments_deinit(shared);
    if (!succeeded)
        message("%s", error->message);
    return succeeded ? STATUS_OK : STATUS_FAILURE;
}
