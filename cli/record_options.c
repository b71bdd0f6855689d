#include "cli/record_options.h"

#include "cli/command.h"
#include "cli/output_name.h"
#include "cli/quantity.h"

static const int64_t DEFAULT_INTERVAL_NS = 10000000;
static const double DEFAULT_MAX_OVERHEAD = 0.05;

enum {
    KEY_KEEP_RUNNING = 0x100,
    KEY_LOG,
    KEY_MAX_OVERHEAD,
    KEY_NO_REPAIR,
    KEY_SPARE_MAIN_THREAD,
    KEY_STOP,
    KEY_UNWIND,
};

static const struct argp_option table[] = {
    {"duration", 'd', "DURATION", 0, "End after this long: 10, 0.5, 30s, 5m", 0},
    {"frequency", 'F', "HZ", 0, "Samples a second (default 100)", 0},
    {"output", 'o', "FILE", 0,
     "Write here (default " DEFAULT_RECORDING "); %r is the MPI rank, %h the host, %p the PID", 0},
    {"quiet", 'q', NULL, 0, "Show no progress and no summary", 0},
    {"verbose", 'v', NULL, 0, "Tell what the sampler does; twice, every sample too", 0},
    {"log", KEY_LOG, "FILE", 0, "Tell it to this file instead", 0},
    {"max-overhead", KEY_MAX_OVERHEAD, "PERCENT", 0,
     "Drop ticks that would cost any thread more of its time (default 5)", 0},
    {"no-repair", KEY_NO_REPAIR, NULL, 0,
     "Never write a register, even to undo what a stop did to a system call", 0},
    {"spare-main-thread", KEY_SPARE_MAIN_THREAD, NULL, 0,
     "Never stop the main thread of a threaded process, so that no signal strays", 0},
    {"keep-running", KEY_KEEP_RUNNING, NULL, 0, "Do not end a launched command at -d", 0},
    {"stop", KEY_STOP, "THREADS", 0,
     "running (default), or all: also stop sleepers where that is harmless", 0},
    {"unwind", KEY_UNWIND, "UNWINDER", 0, "cached (default), or libunwind: unwind inside the stop",
     0},
    {0},
};

static const char usage[] = "-p PID[,PID...]\n-n NAME\n-- COMMAND [ARGUMENT...]";

static const char description[] =
    "Sample the stacks of a running process, or of a command that is launched, until it exits, the "
    "duration is up, or you press Ctrl-C.\v"
    "Examples:\n"
    "  stopframe record -p 1234 -d 30s\n"
    "  stopframe record -n redis-server -o redis.rec\n"
    "  stopframe record -F 1000 -- ./app input.txt\n\n"
    "Then run 'stopframe report'. See also stopframe-record(1).";

static const char *const stop_policies[] = {[STOP_RUNNING] = "running", [STOP_ALL] = "all", NULL};
static const char *const unwinders[] = {
    [UNWINDER_CACHED] = "cached", [UNWINDER_LIBUNWIND] = "libunwind", NULL};

static void check_combination(const struct argp_state *state, const struct record_options *options)
{
    char **command = options->sampler.command;
    if (!command && !target_is_given(&options->target))
        command_misuse(state, "say what to sample: -p PID, -n NAME, or -- COMMAND");
    if (command && target_is_given(&options->target))
        command_misuse(state, "'%s' would be a command to launch, which cannot go with -p or -n",
                       command[0]);
    if (command && g_str_equal(options->output, "-"))
        command_misuse(state, "a launched command keeps standard output, so -o needs a file");
    if (!*options->output)
        command_misuse(state, "--output was given no file name");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct record_options *options = state->input;
    struct sampler_options *sampler = &options->sampler;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        break;
    case 'd':
        sampler->duration_ns = parse_duration_ns(state, "--duration", argument);
        break;
    case 'F':
        sampler->interval_ns = parse_rate_interval_ns(state, "--frequency", argument);
        break;
    case 'o':
        options->output = output_name_parse(state, "--output", argument);
        break;
    case 'q':
        options->quiet = true;
        break;
    case 'v':
        options->verbosity++;
        break;
    case KEY_LOG:
        options->log_path = output_name_parse(state, "--log", argument);
        break;
    case KEY_MAX_OVERHEAD:
        sampler->max_overhead = parse_percentage(state, "--max-overhead", argument);
        break;
    case KEY_NO_REPAIR:
        sampler->no_repair = true;
        break;
    case KEY_SPARE_MAIN_THREAD:
        sampler->spare_main_thread = true;
        break;
    case KEY_KEEP_RUNNING:
        sampler->keep_running = true;
        break;
    case KEY_STOP:
        sampler->stop_policy = command_choose(state, "--stop", argument, stop_policies);
        break;
    case KEY_UNWIND:
        sampler->unwinder = command_choose(state, "--unwind", argument, unwinders);
        break;
    case ARGP_KEY_ARGS:
        sampler->command = state->argv + state->next;
        break;
    case ARGP_KEY_END:
        check_combination(state, options);
        options->output_pattern = options->output;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void record_options_parse(struct record_options *options, int argc, char **argv)
{
    *options = (struct record_options){
        .target.pids = g_array_new(false, false, sizeof(pid_t)),
        .sampler.interval_ns = DEFAULT_INTERVAL_NS,
        .sampler.max_overhead = DEFAULT_MAX_OVERHEAD,
        .output = output_name_default(),
        .quiet = is_later_rank(),
    };
    const struct argp_child children[] = {{.argp = &sampling_target_parser}, {0}};
    const struct argp parser = {
        .options = table,
        .parser = parse_option,
        .args_doc = usage,
        .doc = description,
        .children = children,
    };
    command_parse(&parser, argc, argv, options);
}
