#include "diff.h"

#include <math.h>

#include "cli/command.h"
#include "cli/file_options.h"
#include "cli/message.h"
#include "cli/output_options.h"
#include "cli/slice_options.h"

enum {
    OPTION_FAIL_ABOVE = 256,
    OPTION_NEW,
    OPTION_OLD,
};

struct arguments {
    GPtrArray *old_paths;
    GPtrArray *new_paths;
    GPtrArray *unlabelled_paths; /* before any --old or --new */
    GPtrArray *open_list;        /* the one of those that takes the next file */
    bool reads_input;
    struct output_options output;
    struct diff_options options;
    struct file_options files;
    struct slice slice;
    bool format_given;
};

static const struct argp_option option_table[] = {
    {NULL, 0, NULL, 0, "What to compare:", 1},
    {"old", OPTION_OLD, "FILE", 0, "This file and those after it are runs of the old side", 0},
    {"new", OPTION_NEW, "FILE", 0, "This file and those after it are runs of the new side", 0},
    {"mode", 'm', "MODE", 0, "Count cpu (default), wall or wait time", 0},
    {"fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
     "Exit 3 if the total grew by more, and 1 if the recordings cannot tell", 0},
    {NULL, 0, NULL, 0, "How much of it:", 2},
    {"limit", 'n', "ROWS", 0, "At most so many rows in each table; 0 for all", 0},
    {"threshold", 't', "PERCENT", 0, "Leave out changes of less than this share of the time", 0},
    {NULL, 0, NULL, 0, "Where and how:", 5},
    {"format", 'f', "FORMAT", 0, "text (default), csv, json, or a flame graph in html or svg", 0},
    {"table", OPTION_TABLE, "NAME", 0, "In csv: functions (default), paths, total or runs", 0},
    {0},
};

static const char help[] =
    "Show what grew and what shrank between recordings.\n"
    "Several recordings of a side are runs, and are compared by their mean.\v"
    "Examples:\n"
    "  stopframe diff before.rec after.rec\n"
    "  stopframe diff --old main-*.rec --new patch-*.rec --fail-above 5\n"
    "  stopframe diff before.rec after.rec -o diff.svg\n\n"
    "See also stopframe-diff(1).";

static double parse_growth(const struct argp_state *state, const char *text)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);
    if (end == text || (*end && !g_str_equal(end, "%")) || !isfinite(percent) || percent < 0)
        command_misuse(state, "--fail-above needs a percentage from 0 up, not '%s'", text);
    return fabs(percent) / 100;
}

static void add_path(const struct argp_state *state, struct arguments *arguments, char *path)
{
    if (g_str_equal(path, "-") && arguments->reads_input)
        command_misuse(state, "standard input can be read only once");
    arguments->reads_input |= g_str_equal(path, "-");
    g_ptr_array_add(arguments->open_list, path);
}

static void assign_sides(const struct argp_state *state, struct arguments *arguments)
{
    GPtrArray *loose = arguments->unlabelled_paths;
    bool labelled = arguments->open_list != loose;
    if (!labelled && loose->len == 2) {
        g_ptr_array_add(arguments->old_paths, loose->pdata[0]);
        g_ptr_array_add(arguments->new_paths, loose->pdata[1]);
    } else if (labelled && loose->len > 0) {
        command_misuse(state, "%s is on neither side: put it after --old or --new",
                       (const char *)loose->pdata[0]);
    } else if (arguments->old_paths->len == 0 || arguments->new_paths->len == 0) {
        command_misuse(state, "give two recordings, OLD NEW, or several a side as "
                              "--old FILE... --new FILE...");
    }
    g_ptr_array_add(arguments->old_paths, NULL);
    g_ptr_array_add(arguments->new_paths, NULL);
}

static size_t format_for_path(const struct argp_state *state, const char *path)
{
    const char *implied = report_format_names()[report_format_for_path(path)];
    for (size_t index = 0; diff_format_names()[index]; index++)
        if (g_str_equal(diff_format_names()[index], implied) && !promises_other_format(path))
            return index;
    command_misuse(state, "diff has no format that suits %s; choose one with --format", path);
}

static void complete(const struct argp_state *state, struct arguments *arguments)
{
    struct report_options *options = &arguments->options.report;
    assign_sides(state, arguments);
    if (!arguments->format_given)
        options->format = format_for_path(state, arguments->output.path);
    check_table_option(state, options, diff_format_names());
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct report_options *options = &arguments->options.report;
    switch (key) {
    case OPTION_OLD:
    case OPTION_NEW:
        arguments->open_list = key == OPTION_OLD ? arguments->old_paths : arguments->new_paths;
        add_path(state, arguments, value);
        return 0;
    case OPTION_FAIL_ABOVE:
        arguments->options.gated = true;
        arguments->options.growth_limit = parse_growth(state, value);
        return 0;
    case 'f':
        options->format = command_choose(state, "--format", value, diff_format_names());
        arguments->format_given = true;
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

static bool write_diff(const struct diff *diff, struct arguments *arguments, GPtrArray *warnings,
                       GError **error)
{
    struct output output;
    return output_options_open(&arguments->output, &output, &arguments->options.report.style,
                               error) &&
           output_close(&output, diff_write(diff, output.stream, warnings, error), error);
}

static int report_gate(const struct gate_result *gate)
{
    static const enum exit_status statuses[] = {
        [GATE_PASSED] = STATUS_OK,
        [GATE_FAILED] = STATUS_REGRESSION,
        [GATE_UNDECIDED] = STATUS_FAILURE,
    };
    if (gate->reason)
        message("%s", gate->reason);
    return statuses[gate->status];
}

static int run(struct arguments *arguments)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    const struct file_search *search = &arguments->files.search;
    struct profile *old_profile =
        profile_load((const char *const *)arguments->old_paths->pdata, search, warnings, &error);
    struct profile *new_profile = NULL;
    struct diff *diff = NULL;
    if (old_profile)
        new_profile = profile_load((const char *const *)arguments->new_paths->pdata, search,
                                   warnings, &error);
    if (new_profile)
        diff = diff_create(old_profile, new_profile, &arguments->options, warnings, &error);
    flush_warnings(warnings);
    bool written = diff && write_diff(diff, arguments, warnings, &error);
    flush_warnings(warnings);
    if (!written)
        message("%s", error->message);
    int status = written ? report_gate(diff_gate_result(diff)) : STATUS_FAILURE;
    diff_destroy(diff);
    profile_destroy(old_profile);
    profile_destroy(new_profile);
    return status;
}

int diff_command(int argc, char **argv)
{
    g_autoptr(GPtrArray) old_paths = g_ptr_array_new();
    g_autoptr(GPtrArray) new_paths = g_ptr_array_new();
    g_autoptr(GPtrArray) unlabelled_paths = g_ptr_array_new();
    struct arguments arguments = {
        .old_paths = old_paths,
        .new_paths = new_paths,
        .unlabelled_paths = unlabelled_paths,
        .open_list = unlabelled_paths,
        .options.slice = &arguments.slice,
        .options.report = report_options_default(&arguments.files.search),
    };
    const struct argp_child children[] = {{.argp = &file_options_parser},
                                          {.argp = &slice_options_parser},
                                          {.argp = &output_options_parser},
                                          {0}};
    const struct argp parser = {.options = option_table,
                                .parser = parse_option,
                                .args_doc = "OLD NEW\n--old FILE... --new FILE...",
                                .doc = help,
                                .children = children};
    command_parse(&parser, argc, argv, &arguments);
    int status = run(&arguments);
    file_options_deinit(&arguments.files);
    slice_options_deinit(&arguments.slice);
    return status;
}
