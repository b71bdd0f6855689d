#include "cli/sampling_options.h"

#include "cli/quantity.h"
#include "sampler.h"

static const int64_t DEFAULT_INTERVAL_NS = 10000000;
static const double DEFAULT_MAX_OVERHEAD = 0.05;

enum {
    KEY_MAX_OVERHEAD = 0x100,
    KEY_NO_REPAIR,
    KEY_PRECISE,
    KEY_SPARE_MAIN_THREAD,
};

static const struct argp_option caution_table[] = {
    {NULL, 0, NULL, 0, "How to take a sample:", 3},
    {"no-repair", KEY_NO_REPAIR, NULL, 0,
     "Never write a register, even to undo what a stop did to a system call", 0},
    {"spare-main-thread", KEY_SPARE_MAIN_THREAD, NULL, 0,
     "Never stop the main thread of a threaded process, so that no signal goes to another thread",
     0},
    {0},
};

static error_t parse_caution(int key, char *argument G_GNUC_UNUSED, struct argp_state *state)
{
    struct sampler_options *options = state->input;
    if (key == KEY_NO_REPAIR)
        options->no_repair = true;
    else if (key == KEY_SPARE_MAIN_THREAD)
        options->spare_main_thread = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp caution_parser = {.options = caution_table, .parser = parse_caution};

static const struct argp_option sampling_table[] = {
    {NULL, 0, NULL, 0, "When and how often:", 2},
    {"duration", 'd', "DURATION", 0, "End after sampling this long: 10, 0.5, 30s, 5m", 0},
    {"frequency", 'F', "HZ", 0, "Samples a second (default 100)", 0},
    {"max-overhead", KEY_MAX_OVERHEAD, "PERCENT", 0,
     "Drop ticks that would cost any thread more of its time (default 5)", 0},
    {"precise", KEY_PRECISE, NULL, 0, "Accepted for old scripts; it changes nothing", 0},
    {0},
};

static error_t parse_sampling(int key, char *argument, struct argp_state *state)
{
    struct sampler_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        options->interval_ns = DEFAULT_INTERVAL_NS;
        options->max_overhead = DEFAULT_MAX_OVERHEAD;
        break;
    case 'd':
        options->duration_ns = parse_duration_ns(state, "--duration", argument);
        break;
    case 'F':
        options->interval_ns = parse_rate_interval_ns(state, "--frequency", argument);
        break;
    case KEY_MAX_OVERHEAD:
        options->max_overhead = parse_percentage(state, "--max-overhead", argument);
        break;
    case KEY_PRECISE:
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp sampling_parser = {
    .options = sampling_table,
    .parser = parse_sampling,
    .children = (const struct argp_child[]){{.argp = &caution_parser}, {0}}};
