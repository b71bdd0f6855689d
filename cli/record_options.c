#include "cli/record_options.h"

#include "cli/command.h"
#include "cli/output_name.h"
#include "cli/quantity.h"
#include "cli/sampling_options.h"

enum {
    MIN_ROTATION_MS = 100,
    KEY_DELAY = 0x100,
    KEY_KEEP,
    KEY_KEEP_RUNNING,
    KEY_KERNEL,
    KEY_LOG,
    KEY_MAX_SIZE,
    KEY_ROTATE,
    KEY_START_PAUSED,
    KEY_STOP,
    KEY_UNWIND,
};

/* Groups 1 to 3 have their headings in the parsers that other commands share. */
static const struct argp_option table[] = {
    {"delay", KEY_DELAY, "DURATION", 0, "Wait this long before sampling", 2},
    {"start-paused", KEY_START_PAUSED, NULL, 0, "Wait for SIGUSR2; SIGUSR1 pauses again", 2},
    {"keep-running", KEY_KEEP_RUNNING, NULL, 0, "Do not end a launched command at -d", 2},
    {"kernel", KEY_KERNEL, NULL, 0, "Record the kernel's frames too; needs CAP_SYS_ADMIN", 3},
    {"stop", KEY_STOP, "THREADS", 0,
     "running (default), or all: also stop sleeping threads where that is harmless", 3},
    {"unwind", KEY_UNWIND, "UNWINDER", 0, "cached (default), or libunwind: unwind inside the stop",
     3},
    {NULL, 0, NULL, 0, "Where to write:", 4},
    {"output", 'o', "FILE", 0,
     "Write here (default " DEFAULT_RECORDING "); %r is the MPI rank, %h the host, %p the PID", 0},
    {"max-size", KEY_MAX_SIZE, "SIZE", 0,
     "End before the file passes 500kB, 10M, 1GiB; with --rotate, begin the next", 0},
    {"rotate", KEY_ROTATE, "DURATION", 0, "Begin a new file this often", 0},
    {"keep", KEY_KEEP, "N", 0, "With --rotate: keep only the newest N files", 0},
    {NULL, 0, NULL, 0, "Messages:", 5},
    {"quiet", 'q', NULL, 0, "Show no progress and no summary", 0},
    {"verbose", 'v', NULL, 0, "Log what the sampler does; with -vv, each sample", 0},
    {"log", KEY_LOG, "FILE", 0, "Write the log of -v to this file", 0},
    {0},
};

static const char usage[] = "-p PID[,PID...]\n-n NAME\n-- COMMAND [ARGUMENT...]";

static const char description[] =
    "Sample the stacks of a running process, or of a command that is launched, until it exits, the "
    "duration is up, or you press Ctrl-C.\v"
    "Examples:\n"
    "  stopframe record -p 1234 -d 30s\n"
    "  stopframe record -n redis-server -o redis.rec\n"
    "  stopframe record -F 1000 -- ./app input.txt\n"
    "  stopframe record -p 1234 --rotate 1m --keep 60\n\n"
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
    output_name_check(state, options->output);
    if (options->store.keep && !options->store.rotation_us)
        command_misuse(state, "--keep goes with --rotate");
    if (options->store.rotation_us && g_str_equal(options->output, "-"))
        command_misuse(state, "--rotate writes several files, so -o needs a file name");
}

static void set_delay(const struct argp_state *state, struct sampler_options *sampler,
                      int64_t delay_ns)
{
    if (sampler->delay_ns &&
        (sampler->delay_ns == SAMPLER_UNTIL_RESUMED) != (delay_ns == SAMPLER_UNTIL_RESUMED))
        command_misuse(state, "give either --delay or --start-paused, not both");
    sampler->delay_ns = delay_ns;
}

static unsigned parse_keep(const struct argp_state *state, const char *text)
{
    guint64 count;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &count, NULL))
        command_misuse(state, "--keep takes a number of files from 1 up, not '%s'", text);
    return count;
}

static uint64_t parse_rotation_us(const struct argp_state *state, const char *text)
{
    uint64_t rotation_us = parse_duration_ns(state, "--rotate", text) / 1000;
    if (rotation_us / 1000 < MIN_ROTATION_MS)
        command_misuse(state, "--rotate must be at least %d ms, not '%s'", MIN_ROTATION_MS, text);
    return rotation_us;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct record_options *options = state->input;
    struct sampler_options *sampler = &options->sampler;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->target;
        state->child_inputs[1] = &options->sampler;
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
    case KEY_DELAY:
        set_delay(state, sampler, parse_offset_ns(state, "--delay", argument));
        break;
    case KEY_START_PAUSED:
        set_delay(state, sampler, SAMPLER_UNTIL_RESUMED);
        break;
    case KEY_MAX_SIZE:
        options->store.max_bytes = parse_size_bytes(state, "--max-size", argument);
        break;
    case KEY_ROTATE:
        options->store.rotation_us = parse_rotation_us(state, argument);
        sampler->creates_files = true;
        break;
    case KEY_KEEP:
        options->store.keep = parse_keep(state, argument);
        break;
    case KEY_KEEP_RUNNING:
        sampler->keep_running = true;
        break;
    case KEY_KERNEL:
        sampler->kernel_frames = true;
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
        .output = output_name_default(),
        .quiet = is_later_rank(),
    };
    const struct argp_child children[] = {
        {.argp = &sampling_target_parser}, {.argp = &sampling_parser}, {0}};
    const struct argp parser = {
        .options = table,
        .parser = parse_option,
        .args_doc = usage,
        .doc = description,
        .children = children,
    };
    command_parse(&parser, argc, argv, options);
}
