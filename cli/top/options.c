#include "cli/top/options.h"

#include "cli/output_name.h"
#include "cli/quantity.h"
#include "cli/sampling_options.h"

enum {
    MIN_PERIOD_US = 100000
};

static const char usage[] = "-p PID[,PID...]\n-n NAME";

static const char description[] =
    "Watch the hottest functions and the threads of a running process. Press h for the keys, and q "
    "to quit. Without a terminal, plain snapshots are printed.\v"
    "Examples:\n"
    "  stopframe top -n redis-server\n"
    "  stopframe top -p 1234 --mode wait\n"
    "  stopframe top -p 1234 -i 1m -w 1m >> hot.log\n\n"
    "See also stopframe-top(1).";

static void take_period(const char *option, const char *text, void *place)
{
    uint64_t *period_us = place;
    *period_us = parse_duration_ns(option, text) / 1000;
    if (*period_us < MIN_PERIOD_US)
        command_misuse("%s must be at least %d ms", option, MIN_PERIOD_US / 1000);
}

static void check_combination(const struct top_options *options)
{
    if (!target_check_options(&options->target))
        command_misuse("say what to watch: -p PID or -n NAME");
    if (!options->output)
        return;
    output_name_check(options->output);
    if (g_str_equal(options->output, "-"))
        command_misuse("--output needs a file name, as standard output has the display");
}

static void add_options(struct command_line *line, struct top_options *options)
{
    struct top_settings *settings = &options->settings;
    const struct command_option table[] = {
        {.group = 4, .heading = "What to show, and where:"},
        {"batch", 'b', NULL, "Print plain snapshots, even on a terminal", .flag = &options->batch},
        {"count", 'c', "N", "End after this many snapshots", .positive = &options->count},
        {"interval", 'i', "DURATION", "Time between snapshots (default 1s)", .take = take_period,
         &options->interval_us},
        {"window", 'w', "DURATION", "How far back a snapshot looks (default 10s)",
         .take = take_period, &options->window_us},
        {"mode", 'm', "MODE", "cpu (default), wall or wait", .choice = &settings->mode,
         time_mode_names},
        {"sort", 0, "ORDER", "self (default), total or name", .choice = &settings->order,
         top_order_names},
        {"thread", 0, "TID", "Count only this thread", .positive = &settings->tid},
        {"limit", 0, "N", "Rows in each table of a plain snapshot (default 10; 0 for all)",
         .count = &options->limit},
        {"output", 'o', "FILE", "Also record to this file, from the start",
         .text = &options->output},
        {0},
    };
    command_line_add(line, table);
    target_add_sampling_options(&options->target, line);
    add_sampling_options(line, &options->sampler);
}

void top_options_parse(struct top_options *options, int argc, char **argv)
{
    *options = (struct top_options){
        .window_us = 10 * G_USEC_PER_SEC, .interval_us = G_USEC_PER_SEC, .limit = 10};
    struct command_line line = {.usage = usage, .description = description};
    add_options(&line, options);
    char **rest = command_line_parse(&line, argc, argv);
    if (rest)
        command_misuse("top watches a running process; give -p PID or -n NAME, not '%s'", *rest);
    check_combination(options);
}
