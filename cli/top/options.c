#include "cli/top/options.h"

#include "cli/command.h"
#include "cli/output_name.h"
#include "cli/quantity.h"
#include "cli/sampling_options.h"

enum {
    MIN_PERIOD_US = 100000,
    KEY_LIMIT = 0x100,
    KEY_SORT,
    KEY_THREAD,
};

static const struct argp_option table[] = {
    {NULL, 0, NULL, 0, "What to show, and where:", 4},
    {"batch", 'b', NULL, 0, "Print plain snapshots, even on a terminal", 0},
    {"count", 'c', "N", 0, "End after this many snapshots", 0},
    {"interval", 'i', "DURATION", 0, "Time between snapshots (default 1s)", 0},
    {"window", 'w', "DURATION", 0, "How far back a snapshot looks (default 10s)", 0},
    {"mode", 'm', "MODE", 0, "cpu (default), wall or wait", 0},
    {"sort", KEY_SORT, "ORDER", 0, "self (default), total or name", 0},
    {"thread", KEY_THREAD, "TID", 0, "Count only this thread", 0},
    {"limit", KEY_LIMIT, "N", 0, "Rows in each table of a plain snapshot (default 10; 0 for all)",
     0},
    {"output", 'o', "FILE", 0, "Also record to this file, from the start", 0},
    {0},
};

static const char description[] =
    "Watch the hottest functions and the threads of a running process. Press h for the keys, and q "
    "to quit. Without a terminal, plain snapshots are printed.\v"
    "Examples:\n"
    "  stopframe top -n redis-server\n"
    "  stopframe top -p 1234 --mode wait\n"
    "  stopframe top -p 1234 -i 1m -w 1m >> hot.log\n\n"
    "See also stopframe-top(1).";

static unsigned parse_number(const struct argp_state *state, const char *option, const char *text,
                             unsigned least)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, least, G_MAXINT, &number, NULL))
        command_misuse(state, "%s needs a whole number from %u up, not '%s'", option, least, text);
    return number;
}

static uint64_t parse_period_us(const struct argp_state *state, const char *option,
                                const char *text)
{
    int64_t period_us = parse_duration_ns(state, option, text) / 1000;
    if (period_us < MIN_PERIOD_US)
        command_misuse(state, "%s must be at least %d ms", option, MIN_PERIOD_US / 1000);
    return period_us;
}

static void check_combination(const struct argp_state *state, const struct top_options *options)
{
    if (!target_is_given(&options->target))
        command_misuse(state, "say what to watch: -p PID or -n NAME");
    if (!options->output)
        return;
    output_name_check(state, options->output);
    if (g_str_equal(options->output, "-"))
        command_misuse(state, "--output needs a file name, as standard output has the display");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct top_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->sampler;
        break;
    case 'b':
        options->batch = true;
        break;
    case 'c':
        options->count = parse_number(state, "--count", argument, 1);
        break;
    case 'i':
        options->interval_us = parse_period_us(state, "--interval", argument);
        break;
    case 'm':
        options->settings.mode = command_choose(state, "--mode", argument, time_mode_names);
        break;
    case 'o':
        options->output = argument;
        break;
    case 'w':
        options->window_us = parse_period_us(state, "--window", argument);
        break;
    case KEY_LIMIT:
        options->limit = parse_number(state, "--limit", argument, 0);
        break;
    case KEY_SORT:
        options->settings.order = command_choose(state, "--sort", argument, top_order_names);
        break;
    case KEY_THREAD:
        options->settings.tid = parse_number(state, "--thread", argument, 1);
        break;
    case ARGP_KEY_ARG:
        command_misuse(state, "top watches a running process; give -p PID or -n NAME, not '%s'",
                       argument);
    case ARGP_KEY_END:
        check_combination(state, options);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void top_options_parse(struct top_options *options, int argc, char **argv)
{
    *options = (struct top_options){
        .target.pids = g_array_new(false, false, sizeof(pid_t)),
        .window_us = 10 * G_USEC_PER_SEC,
        .interval_us = G_USEC_PER_SEC,
        .limit = 10,
    };
    const struct argp parser = {
        table, parse_option, "-p PID[,PID...]\n-n NAME", description,
        .children = (const struct argp_child[]){
            {.argp = &sampling_target_parser}, {.argp = &sampling_parser}, {0}}};
    command_parse(&parser, argc, argv, options);
}
