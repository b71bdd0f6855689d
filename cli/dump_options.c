#include "cli/dump_options.h"

#include "cli/command.h"
#include "cli/output_name.h"
#include "cli/sampling_options.h"

static const int64_t LOOK_INTERVAL_NS = 5000000;

enum {
    KEY_DEPTH = 0x100,
    KEY_FULL_NAMES,
    KEY_TABLE,
};

static const struct argp_option table[] = {
    {NULL, 0, NULL, 0, "Where and how to show the stacks:", 5},
    {"output", 'o', "FILE", 0,
     "Save a recording instead of printing; with --format, do both. %r is the MPI rank, %h the "
     "host, %p the PID",
     0},
    {"format", 'f', "FORMAT", 0, "text (default), json or csv", 0},
    {"table", KEY_TABLE, "TABLE", 0, "In csv: threads (default), frames or deadlocks", 0},
    {"depth", KEY_DEPTH, "FRAMES", 0, "Only the innermost frames of each stack", 0},
    {"full-names", KEY_FULL_NAMES, NULL, 0, "Do not shorten long names in text", 0},
    {"quiet", 'q', NULL, 0, "Do not say what was saved", 0},
    {0},
};

static const char description[] =
    "Show what every thread of a running process is doing now, and find deadlocks.\v"
    "Examples:\n"
    "  stopframe dump -p 1234\n"
    "  stopframe dump -n redis-server --format json\n"
    "  stopframe dump -p 1234 -o hang.rec; stopframe report --view stacks hang.rec\n\n"
    "See also stopframe-dump(1).";

static const char *const formats[] = {"text", "json", "csv", NULL};
static const char *const tables[] = {"threads", "frames", "deadlocks", NULL};

static void check_combination(const struct argp_state *state, const struct dump_options *options)
{
    const char *output = options->output;
    if (!target_is_given(&options->target))
        command_misuse(state, "say whose stacks to show: -p PID or -n NAME");
    check_table_option(state, &options->report, report_format_names());
    if (!output)
        return;
    output_name_check(state, output);
    if (options->prints && g_str_equal(output, "-"))
        command_misuse(state, "standard output can take the recording or the stacks, not both");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct dump_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->files;
        state->child_inputs[2] = &options->sampler;
        options->report.view = command_choose(state, "--view", "stacks", report_view_names());
        break;
    case 'f':
        argument = (char *)formats[command_choose(state, "--format", argument, formats)];
        options->report.format = command_choose(state, "--format", argument, report_format_names());
        options->prints = true;
        break;
    case 'o':
        options->output = output_name_parse(state, "--output", argument);
        break;
    case 'q':
        options->quiet = true;
        break;
    case KEY_DEPTH:
        options->report.depth = parse_row_count(state, "--depth", argument);
        break;
    case KEY_FULL_NAMES:
        options->printing.full_names = true;
        break;
    case KEY_TABLE:
        options->report.table = tables[command_choose(state, "--table", argument, tables)];
        break;
    case ARGP_KEY_ARG:
        command_misuse(state, "dump looks at a process that is running; did you mean %s %s?",
                       g_ascii_isdigit(*argument) ? "-p" : "-n", argument);
    case ARGP_KEY_END:
        check_combination(state, options);
        options->prints |= !options->output;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void dump_options_parse(struct dump_options *options, int argc, char **argv)
{
    *options = (struct dump_options){
        .quiet = is_later_rank(),
        .target.pids = g_array_new(false, false, sizeof(pid_t)),
        .sampler = {.interval_ns = LOOK_INTERVAL_NS, .single_moment = true},
        .report = report_options_default(&options->files.search),
        .printing = {.path = "-", .width = -1},
    };
    options->report.selection.mode = MODE_WALL;
    const struct argp_child children[] = {{.argp = &sampling_target_parser},
                                          {.argp = &file_options_parser},
                                          {.argp = &caution_parser},
                                          {0}};
    const struct argp parser = {
        .options = table,
        .parser = parse_option,
        .args_doc = "-p PID[,PID...]\n-n NAME",
        .doc = description,
        .children = children,
    };
    command_parse(&parser, argc, argv, options);
}

void dump_options_deinit(struct dump_options *options)
{
    target_deinit(&options->target);
    file_options_deinit(&options->files);
}
