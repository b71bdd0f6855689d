#include "cli/record_options.h"

#include "cli/command.h"
#include "cli/output_name.h"
#include "cli/quantity.h"
#include "cli/sampling_options.h"
#include "lib/base/clock.h"

#define ON_ROTATE_TIMEOUT_NS (600 * NS_PER_S)

enum {
    MIN_ROTATION_MS = 100
};

static const char usage[] = TARGET_USAGE "\n-- COMMAND [ARGUMENT...]";

static const char description[] =
    "Sample the stacks of a running process, or of a command that is launched, until it exits, the "
    "duration is up, or you press Ctrl-C.\v"
    "Examples:\n"
    "  stopframe record -p 1234 -d 30s\n"
    "  stopframe record -n redis-server -o redis.rec\n"
    "  stopframe record --cgroup nginx.service -d 1m\n"
    "  stopframe record -F 1000 -- ./app input.txt\n"
    "  stopframe record -p 1234 --rotate 1m --keep 60\n\n"
    "Then run 'stopframe report'. See also stopframe-record(1).";

static const char *const stop_policies[] = {[STOP_RUNNING] = "running", [STOP_ALL] = "all", NULL};
static const char *const unwinders[] = {
    [UNWINDER_CACHED] = "cached", [UNWINDER_LIBUNWIND] = "libunwind", NULL};

static void check_combination(const struct record_options *options)
{
    bool has_target = target_check_options(&options->target);
    char **command = options->sampler.command;
    if (!command && !has_target)
        command_misuse("say what to sample: -p PID, -n NAME, --cgroup GROUP, or -- COMMAND");
    if (command && has_target)
        command_misuse("'%s' would be a command to launch, which cannot go with -p, -n or --cgroup",
                       command[0]);
    if (command && g_str_equal(options->output, "-"))
        command_misuse("a launched command keeps standard output, so -o needs a file");
    output_name_check(options->output);
    if (options->store.keep && !options->store.rotation_us)
        command_misuse("--keep goes with --rotate");
    if (options->on_rotate.command && !options->store.rotation_us)
        command_misuse("--on-rotate goes with --rotate");
    if (options->on_rotate.timeout_ns && !options->on_rotate.command)
        command_misuse("--on-rotate-timeout goes with --on-rotate");
    if (options->store.rotation_us && g_str_equal(options->output, "-"))
        command_misuse("--rotate writes several files, so -o needs a file name");
}

/* --start-paused has no text. */
static void take_delay(const char *option, const char *text, void *place)
{
    int64_t *delay_ns = place,
            wanted_ns = text ? parse_offset_ns(option, text) : SAMPLER_UNTIL_RESUMED;
    if (*delay_ns && (*delay_ns == SAMPLER_UNTIL_RESUMED) != !text)
        command_misuse("give either --delay or --start-paused, not both");
    *delay_ns = wanted_ns;
}

static void take_keep(const char *option, const char *text, void *keep)
{
    guint64 count;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &count, NULL))
        command_misuse("%s takes a number of files from 1 up, not '%s'", option, text);
    *(unsigned *)keep = count;
}

static void take_rotation(const char *option, const char *text, void *place)
{
    uint64_t *rotation_us = place;
    *rotation_us = parse_duration_ns(option, text) / 1000;
    if (*rotation_us / 1000 < MIN_ROTATION_MS)
        command_misuse("%s must be at least %d ms, not '%s'", option, MIN_ROTATION_MS, text);
}

static void take_command(const char *option, const char *text, void *place)
{
    char ***words = place;
    g_autoptr(GError) error = NULL;
    if (*words)
        command_misuse("%s takes one command; put several in a script", option);
    if (g_shell_parse_argv(text, NULL, words, &error) && ***words)
        return;
    command_misuse(error && error->code == G_SHELL_ERROR_BAD_QUOTING
                       ? "%s cannot split its command into words: a quote is not closed, or a "
                         "backslash is last"
                       : "%s was given no command",
                   option);
}

static void take_verbose(const char *option G_GNUC_UNUSED, const char *text G_GNUC_UNUSED,
                         void *verbosity)
{
    ++*(unsigned *)verbosity;
}

static void add_options(struct command_line *line, struct record_options *options)
{
    struct sampler_options *sampler = &options->sampler;
    /* Groups 1 to 3 have their headings in the tables that other commands share. */
    const struct command_option table[] = {
        {.group = 2},
        {"delay", 0, "DURATION", "Wait this long before sampling", .take = take_delay,
         &sampler->delay_ns},
        {"start-paused", 0, NULL, "Wait for SIGUSR2; SIGUSR1 pauses again", .take = take_delay,
         &sampler->delay_ns},
        {"keep-running", 0, NULL, "Do not end a launched command at -d",
         .flag = &sampler->keep_running},
        {.group = 3},
        {"kernel", 0, NULL, "Record the kernel's frames too; needs CAP_SYS_ADMIN",
         .flag = &sampler->kernel_frames},
        {"stop", 0, "THREADS",
         "running (default), or all: also stop sleeping threads where that is harmless",
         .choice = &sampler->stop_policy, stop_policies},
        {"unwind", 0, "UNWINDER", "cached (default), or libunwind: unwind inside the stop",
         .choice = &sampler->unwinder, unwinders},
        {.group = 4, .heading = "Where to write:"},
        {"output", 'o', "FILE",
         "Write here (default " DEFAULT_RECORDING "); %r is the MPI rank, %h the host, %p the PID",
         .take = output_name_take, &options->output},
        {"max-size", 0, "SIZE",
         "End before the file passes 500kB, 10M, 1GiB; with --rotate, begin the next",
         .take = take_size, &options->store.max_bytes},
        {"rotate", 0, "DURATION", "Begin a new file this often", .take = take_rotation,
         &options->store.rotation_us},
        {"keep", 0, "N", "With --rotate: keep only the newest N files", .take = take_keep,
         &options->store.keep},
        {"on-rotate", 0, "COMMAND",
         "With --rotate: run this, without a shell, with each finished file as its last argument",
         .take = take_command, &options->on_rotate.command},
        {"on-rotate-timeout", 0, "DURATION", "End that command after this long (default 10m)",
         .take = take_duration, &options->on_rotate.timeout_ns},
        {.group = 5, .heading = "Messages:"},
        {"quiet", 'q', NULL, "Show no progress and no summary", .flag = &options->quiet},
        {"verbose", 'v', NULL, "Log what the sampler does; with -vv, each sample",
         .take = take_verbose, &options->verbosity},
        {"log", 0, "FILE", "Write the log of -v to this file", .take = output_name_take,
         &options->log_path},
        {0},
    };
    command_line_add(line, table);
    target_add_sampling_options(&options->target, line);
    add_sampling_options(line, sampler);
}

void record_options_parse(struct record_options *options, int argc, char **argv)
{
    *options = (struct record_options){.output = output_name_default(), .quiet = is_later_rank()};
    struct command_line line = {.usage = usage, .description = description};
    add_options(&line, options);
    options->sampler.command = command_line_parse(&line, argc, argv);
    check_combination(options);
    options->sampler.creates_files = options->store.rotation_us > 0;
    options->store.duration_us = options->sampler.duration_ns / NS_PER_US;
    options->output_pattern = options->output;
    options->on_rotate.slow_ns = (int64_t)options->store.rotation_us * NS_PER_US;
    options->on_rotate.timeout_ns = options->on_rotate.timeout_ns ?: ON_ROTATE_TIMEOUT_NS;
}

void record_options_deinit(struct record_options *options)
{
    target_deinit(&options->target);
    g_strfreev(options->on_rotate.command);
}
