#include "cli/sampling_options.h"

#include "cli/quantity.h"

static const int64_t DEFAULT_INTERVAL_NS = 10000000;
static const double DEFAULT_MAX_OVERHEAD = 0.05;

void add_caution_options(struct command_line *line, struct sampler_options *options)
{
    const struct command_option table[] = {
        {.group = 3, .heading = "How to take a sample:"},
        {"no-repair", 0, NULL,
         "Never write a register, even to undo what a stop did to a system call",
         .flag = &options->no_repair},
        {"spare-main-thread", 0, NULL,
         "Never stop the main thread of a threaded process, so that no signal goes to another "
         "thread",
         .flag = &options->spare_main_thread},
        {0},
    };
    command_line_add(line, table);
}

void add_sampling_options(struct command_line *line, struct sampler_options *options)
{
    options->interval_ns = DEFAULT_INTERVAL_NS;
    options->max_overhead = DEFAULT_MAX_OVERHEAD;
    const struct command_option table[] = {
        {.group = 2, .heading = "When and how often:"},
        {"duration", 'd', "DURATION", "End after sampling this long: 10, 0.5, 30s, 5m",
         .take = take_duration, &options->duration_ns},
        {"frequency", 'F', "HZ", "Samples a second (default 100)", .take = take_rate,
         &options->interval_ns},
        {"max-overhead", 0, "PERCENT",
         "Drop ticks that would cost any thread more of its time (default 5)",
         .take = take_percentage, &options->max_overhead},
        {"precise", 0, NULL, .help = "Accepted for old scripts; it changes nothing"},
        {0},
    };
    command_line_add(line, table);
    add_caution_options(line, options);
}
