#include "cli/dump_options.h"

#include "cli/output_name.h"
#include "cli/sampling_options.h"

static const int64_t LOOK_INTERVAL_NS = 5000000;

static const char usage[] = "-p PID[,PID...]\n-n NAME";

static const char description[] =
    "Show what every thread of a running process is doing now, and find deadlocks.\v"
    "Examples:\n"
    "  stopframe dump -p 1234\n"
    "  stopframe dump -n redis-server --format json\n"
    "  stopframe dump -p 1234 -o hang.rec; stopframe report --view stacks hang.rec\n\n"
    "See also stopframe-dump(1).";

static const char *const formats[] = {"text", "json", "csv", NULL};
static const char *const tables[] = {"threads", "frames", "deadlocks", NULL};

static void check_combination(const struct dump_options *options)
{
    const char *output = options->output;
    if (!target_check_options(&options->target))
        command_misuse("say whose stacks to show: -p PID or -n NAME");
    report_arguments_check_table(&options->printing, report_format_names());
    if (!output)
        return;
    output_name_check(output);
    if (options->prints && g_str_equal(output, "-"))
        command_misuse("standard output can take the recording or the stacks, not both");
}

static void take_format(const char *option, const char *text, void *place)
{
    struct dump_options *options = place;
    const char *name = formats[command_choose(option, text, formats)];
    options->printing.report.format = command_choose(option, name, report_format_names());
    options->prints = true;
}

static void take_table(const char *option, const char *text, void *table)
{
    *(const char **)table = tables[command_choose(option, text, tables)];
}

static void add_options(struct command_line *line, struct dump_options *options)
{
    struct report_arguments *printing = &options->printing;
    const struct command_option table[] = {
        {.group = 5, .heading = "Where and how to show the stacks:"},
        {"output", 'o', "FILE",
         "Save a recording instead of printing; with --format, do both. %r is the MPI rank, %h the "
         "host, %p the PID",
         .take = output_name_take, &options->output},
        {"format", 'f', "FORMAT", "text (default), json or csv", .take = take_format, options},
        {"table", 0, "TABLE", "In csv: threads (default), frames or deadlocks", .take = take_table,
         &printing->report.table},
        {"depth", 0, "FRAMES", "Only the innermost frames of each stack",
         .count = &printing->report.depth},
        {"full-names", 0, NULL, "Do not shorten long names in text", .flag = &printing->full_names},
        {"quiet", 'q', NULL, "Do not say what was saved", .flag = &options->quiet},
        {0},
    };
    command_line_add(line, table);
    target_add_sampling_options(&options->target, line);
    file_options_add(&printing->files, line);
    add_caution_options(line, &options->sampler);
}

void dump_options_parse(struct dump_options *options, int argc, char **argv)
{
    *options = (struct dump_options){
        .quiet = is_later_rank(),
        .sampler = {.interval_ns = LOOK_INTERVAL_NS, .single_moment = true},
    };
    struct report_options *report = &options->printing.report;
    report_arguments_init(&options->printing);
    report->selection.mode = MODE_WALL;
    report->view = command_choose("--view", "stacks", report_view_names());
    report->format = command_choose("--format", "text", report_format_names());
    struct command_line line = {.usage = usage, .description = description};
    add_options(&line, options);
    char **rest = command_line_parse(&line, argc, argv);
    if (rest)
        command_misuse("dump looks at a process that is running; did you mean %s %s?",
                       g_ascii_isdigit(**rest) ? "-p" : "-n", *rest);
    check_combination(options);
    options->prints |= !options->output;
}

void dump_options_deinit(struct dump_options *options)
{
    target_deinit(&options->target);
    report_arguments_deinit(&options->printing);
}
