/* Records one moment, of live processes or from a core file, and shows the stacks view of that
 * recording. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/message.h"
#include "cli/output_name.h"
#include "cli/record_summary.h"
#include "cli/report_arguments.h"
#include "cli/sampling_options.h"
#include "cli/target.h"
#include "core_sampler.h"
#include "file_probe.h"
#include "lib/base/privileges.h"
#include "lib/record/writer/writer.h"

static const int64_t LOOK_INTERVAL_NS = 5000000;

struct dump_options {
    struct target target;
    struct sampler_options sampler;
    struct report_arguments printing;
    const char *core;   /* the file that stands in for the target, or NULL */
    const char *output; /* where the recording is saved, or NULL */
    bool prints;
    bool quiet;
};

struct dump {
    struct recording_writer *saved; /* either of these may be NULL */
    struct recording_writer *printed;
    struct sampling_counter *counter;
    GHashTable *module_paths;
    GStrv moved_binaries; /* of a core */
};

static const char usage[] = TARGET_USAGE "\n--core FILE [--exe FILE]";

static const char description[] =
    "Show what every thread of a process is doing now, or did in a core file, and find deadlocks.\v"
    "Examples:\n"
    "  stopframe dump -p 1234\n"
    "  stopframe dump -n redis-server --format json\n"
    "  stopframe dump -p 1234 -o hang.rec; stopframe report --view stacks hang.rec\n"
    "  stopframe dump --core core.1234\n\n"
    "See also stopframe-dump(1).";

static const char *const formats[] = {"text", "json", "csv", NULL};
static const char *const tables[] = {"threads", "frames", "deadlocks", "goroutines", "cores", NULL};

/* The output "-" is no file of that name. */
static bool would_replace(const char *output, const char *path)
{
    struct stat first, second;
    return output && !g_str_equal(output, "-") && stat(output, &first) == 0 &&
           (g_str_equal(path, "-") ? fstat(STDIN_FILENO, &second) : stat(path, &second)) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Exits on misuse. */
static void check_inputs_are_spared(const struct dump_options *options)
{
    if (would_replace(options->output, options->core))
        command_misuse("the recording would replace the core file %s", options->output);
    for (const char *const *path = options->printing.files.search.binaries; path && *path; path++)
        if (would_replace(options->output, *path))
            command_misuse("the recording would replace the binary %s", options->output);
}

static void check_source(const struct dump_options *options)
{
    bool is_live = target_check_options(&options->target);
    if (is_live && options->core)
        command_misuse("--core reads a process that is dead, so no live one can be chosen too");
    if (options->printing.files.search.binaries && !options->core)
        command_misuse("--exe names the program of a core file, so it needs --core FILE");
    if (!is_live && !options->core)
        command_misuse("say whose stacks to show: -p PID, -n NAME, --cgroup GROUP or --core FILE");
}

static void check_combination(const struct dump_options *options)
{
    const char *output = options->output;
    check_source(options);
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

static void take_core(const char *option, const char *path, void *place)
{
    const char **core = place;
    if (*core || !*path)
        command_misuse("%s takes one file", option);
    *core = path;
}

static void add_options(struct command_line *line, struct dump_options *options)
{
    struct report_arguments *printing = &options->printing;
    const struct command_option table[] = {
        {.group = 2, .heading = "Or a process that is dead:"},
        {"core", 0, "FILE",
         "Read this core file, plain or compressed with zstd; - is standard input",
         .take = take_core, &options->core},
        {"exe", 0, "FILE", "Its program, or a library, if that is not where it was; may repeat",
         .take = take_listed_path, &printing->files.search.binaries},
        {.group = 5, .heading = "Where and how to show the stacks:"},
        {"output", 'o', "FILE",
         "Save a recording instead of printing; with --format, do both. %r is the MPI rank, %h the "
         "host, %p the PID",
         .take = output_name_take, &options->output},
        {"format", 'f', "FORMAT", "text (default), json or csv", .take = take_format, options},
        {"table", 0, "TABLE", "In csv: threads (default), frames, deadlocks, goroutines or cores",
         .take = take_table, &printing->report.table},
        {"depth", 0, "FRAMES", "Only the innermost frames of each stack",
         .count = &printing->report.depth},
        {"full-names", 0, NULL, "Do not shorten long names in text", .flag = &printing->full_names},
        {"interpreter-frames", 0, NULL, "Show Python's or the JVM's own functions too",
         .flag = &printing->slice.interpreter_frames},
        {"quiet", 'q', NULL, "Do not say what was saved", .flag = &options->quiet},
        {0},
    };
    command_line_add(line, table);
    target_add_sampling_options(&options->target, line);
    file_options_add(&printing->files, line);
    add_caution_options(line, &options->sampler);
}

/* Exits on misuse. The options must not move afterwards. */
static void parse(struct dump_options *options, int argc, char **argv)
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
    if (rest && options->core)
        command_misuse("unexpected '%s'; the core's program is given with --exe FILE", *rest);
    if (rest && g_file_test(*rest, G_FILE_TEST_IS_REGULAR) &&
        !g_file_test(*rest, G_FILE_TEST_IS_EXECUTABLE))
        command_misuse("dump takes a file only with an option; did you mean --core %s?", *rest);
    if (rest)
        command_misuse("dump looks at a process that is running; did you mean %s %s?",
                       g_ascii_isdigit(**rest) ? "-p" : "-n", *rest);
    check_combination(options);
    options->prints |= !options->output;
}

static void accept_record(void *context, const struct record *record)
{
    const struct dump *dump = context;
    if (dump->saved)
        recording_writer_add(dump->saved, record);
    if (dump->printed)
        recording_writer_add(dump->printed, record);
    if (record->type == RECORD_MODULE && record->module.kind == MODULE_FILE)
        g_hash_table_add(dump->module_paths, g_strdup(record->module.path));
    sampling_counter_add(dump->counter, record);
}

static bool open_writers(struct dump *dump, const struct dump_options *options, GError **error)
{
    return (!options->prints || (dump->printed = recording_writer_create_in_memory(error))) &&
           (!options->output || (dump->saved = recording_writer_create(options->output, error)));
}

static bool flush_writers(const struct dump *dump, GError **error)
{
    return (!dump->saved || recording_writer_flush(dump->saved, error)) &&
           (!dump->printed || recording_writer_flush(dump->printed, error));
}

static bool check_outcome(const struct dump *dump, const struct sampler_status *status,
                          GError **error)
{
    struct sampling_totals totals = sampling_counter_totals(dump->counter);
    record_summary_warn_of_shortfall(&status->shortfall, &totals, "");
    if (status->lost_access)
        message("stacks are missing, because %s", status->lost_access);
    if (status->failure)
        return fail(error, "%s", status->failure->message);
    if (totals.samples == 0 && !interruption_signal())
        return fail(error, "no stacks: the target exited before any could be taken");
    if (status->end_reason == END_TARGET_EXITED)
        message("the target has exited");
    return true;
}

static bool sample(struct dump *dump, const struct sampler_options *options, GError **error)
{
    struct sampler *sampler =
        sampler_start(options, (struct record_sink){accept_record, dump}, error);
    interruption_listen();
    if (!sampler)
        return false;
    const struct sampler_status *status = sampler_status(sampler);
    while (!status->finished) {
        sampler_pump(sampler, WAKE_PERIOD_US);
        if (interruption_signal())
            sampler_request_end(sampler);
    }
    bool is_empty = sampling_counter_totals(dump->counter).samples == 0;
    bool succeeded = (is_empty || flush_writers(dump, error)) && check_outcome(dump, status, error);
    sampler_destroy(sampler);
    return succeeded;
}

/* A signal ends the command, once what has been taken is saved. */
static bool sample_until_signal(struct dump *dump, const struct sampler_options *options,
                                GError **error)
{
    sigset_t mask;
    interruption_defer(&mask);
    bool succeeded = sample(dump, options, error);
    if (!succeeded && interruption_signal())
        message("%s", (*error)->message);
    interruption_stop_listening(&mask);
    return succeeded;
}

static bool record(struct dump *dump, struct dump_options *options, GError **error)
{
    signal(SIGXFSZ, SIG_IGN);
    sighandler_t on_closed_pipe = signal(SIGPIPE, SIG_IGN);
    /* The target is checked first, so that a mistake does not cost the previous recording. */
    bool succeeded = sampler_check(&options->sampler, error) &&
                     output_name_fill(&options->output, &options->sampler, error) &&
                     open_writers(dump, options, error) &&
                     sample_until_signal(dump, &options->sampler, error);
    signal(SIGPIPE, on_closed_pipe);
    return succeeded;
}

static bool convert_core(struct dump *dump, struct dump_options *options, struct core_sampler *core,
                         GError **error)
{
    struct record_process process = core_sampler_process(core);
    dump->moved_binaries = core_sampler_moved_binaries(core);
    if (!output_name_fill_for(&options->output, &process, error))
        return false;
    check_inputs_are_spared(options);
    return open_writers(dump, options, error) &&
           core_sampler_run(core, (struct record_sink){accept_record, dump}, options->output,
                            error) &&
           flush_writers(dump, error);
}

static bool record_core(struct dump *dump, struct dump_options *options, GError **error)
{
    struct report_arguments *printing = &options->printing;
    privileges_limit(ROLE_REPORTER);
    signal(SIGXFSZ, SIG_IGN);
    struct core_sampler *core =
        core_sampler_open(options->core, &printing->files.search, printing->warnings, error);
    bool succeeded = core && convert_core(dump, options, core, error);
    core_sampler_close(core);
    report_arguments_flush_warnings(printing);
    return succeeded;
}

static void report_saving(const struct dump *dump, const char *output, const char *pattern)
{
    uint64_t threads = sampling_counter_totals(dump->counter).threads;
    message("wrote the stacks of %" PRIu64 " thread%s to %s", threads, threads == 1 ? "" : "s",
            g_str_equal(output, "-") ? "standard output" : output);
    record_summary_suggest(output, pattern, " --view stacks");
}

/* The files of a process in a container are found only under its own root. */
static GStrv list_roots(const struct dump_options *options)
{
    g_autoptr(GStrvBuilder) roots = g_strv_builder_new();
    if (options->printing.files.search.sysroots)
        g_strv_builder_addv(roots, (const char **)options->printing.files.search.sysroots);
    g_strv_builder_add(roots, "/");
    for (unsigned index = 0; index < options->sampler.pid_count; index++) {
        g_autofree char *root = g_strdup_printf("/proc/%d/root", options->sampler.pids[index]);
        g_strv_builder_add(roots, root);
    }
    return g_strv_builder_end(roots);
}

struct module_files {
    GStrv roots;
    GHashTable *paths;
};

static void touch_modules(const void *context)
{
    const struct module_files *files = context;
    GHashTableIter paths;
    g_hash_table_iter_init(&paths, files->paths);
    for (void *path; g_hash_table_iter_next(&paths, &path, NULL);)
        for (char **root = files->roots; *root; root++) {
            g_autofree char *place = g_build_filename(*root, path, NULL);
            file_probe_touch(place, path);
        }
}

/* Fails only for a signal. */
static bool avoid_hanging_files(struct file_search *search, struct module_files files,
                                GError **error)
{
    g_autoptr(GError) hang = NULL;
    search->opens_nothing = !file_probe(touch_modules, &files, FILE_PROBE_TIMEOUT_NS, &hang);
    if (hang && hang->code == EINTR)
        return fail(error, "%s", hang->message);
    if (hang)
        message("%s; the stacks go without lines and inlined calls", hang->message);
    return true;
}

static bool print(const struct dump *dump, struct dump_options *options, GError **error)
{
    struct report_arguments *printing = &options->printing;
    privileges_limit(ROLE_REPORTER);
    g_auto(GStrv) roots = list_roots(options);
    struct file_search search = printing->files.search;
    search.sysroots = (const char *const *)roots;
    search.binaries = (const char *const *)dump->moved_binaries;
    if (!avoid_hanging_files(&search, (struct module_files){roots, dump->module_paths}, error))
        return false;
    g_autofree char *path = recording_writer_readable_path(dump->printed);
    struct profile *profile =
        profile_load((const char *[]){path, NULL}, &search, printing->warnings, error);
    bool succeeded = profile &&
                     profile_slice(profile, &printing->slice, printing->warnings, error) &&
                     report_arguments_write(printing, profile, error);
    profile_destroy(profile);
    report_arguments_flush_warnings(printing);
    return succeeded;
}

int dump_command(int argc, char **argv)
{
    struct dump_options options;
    parse(&options, argc, argv);
    const char *pattern = options.output;
    struct dump dump = {
        .counter = sampling_counter_create(),
        .module_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_autoptr(GError) error = NULL;
    bool succeeded = options.core ? record_core(&dump, &options, &error)
                                  : target_choose(&options.target, &options.sampler) &&
                                        record(&dump, &options, &error);
    if (succeeded && options.output && !options.quiet)
        report_saving(&dump, options.output, pattern);
    succeeded = succeeded && (!options.prints || print(&dump, &options, &error));
    if (error)
        message("%s", error->message);
    recording_writer_destroy(dump.saved);
    recording_writer_destroy(dump.printed);
    sampling_counter_destroy(dump.counter);
    g_hash_table_unref(dump.module_paths);
    g_strfreev(dump.moved_binaries);
    target_deinit(&options.target);
    report_arguments_deinit(&options.printing);
    return succeeded ? STATUS_OK : STATUS_FAILURE;
}
