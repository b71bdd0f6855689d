/* Records one moment, and shows the stacks view of that recording. */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/dump_options.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/output_name.h"
#include "cli/record_summary.h"
#include "privileges.h"
#include "recording_writer.h"

struct dump {
    struct recording_writer *saved; /* either of these may be NULL */
    struct recording_writer *printed;
    struct tally *tally;
};

static void accept_record(void *context, const struct record *record)
{
    const struct dump *dump = context;
    if (dump->saved)
        recording_writer_add(dump->saved, record);
    if (dump->printed)
        recording_writer_add(dump->printed, record);
    tally_add(dump->tally, record);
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

static bool conclude(const struct dump *dump, const struct sampler_status *status, GError **error)
{
    struct sampling_totals totals = tally_totals(dump->tally);
    record_summary_warn_of_shortfall(&status->shortfall, &totals, "");
    if (status->lost_access)
        message("stacks are missing, because %s", status->lost_access);
    if (status->failure)
        return fail(error, "%s", status->failure->message);
    if (totals.samples == 0)
        return fail(error, "no stacks: the target exited before any could be taken");
    if (status->end_reason == END_TARGET_EXITED)
        message("the target has exited");
    return true;
}

/* A signal may simply end the command: the tracer then releases the target by itself. */
static bool sample(struct dump *dump, const struct sampler_options *options, GError **error)
{
    struct sampler *sampler =
        sampler_start(options, (struct record_sink){accept_record, dump}, error);
    if (!sampler)
        return false;
    const struct sampler_status *status = sampler_status(sampler);
    while (!status->finished)
        sampler_pump(sampler);
    bool is_empty = tally_totals(dump->tally).samples == 0;
    bool succeeded = (is_empty || flush_writers(dump, error)) && conclude(dump, status, error);
    sampler_destroy(sampler);
    return succeeded;
}

static bool record(struct dump *dump, struct dump_options *options, GError **error)
{
    signal(SIGXFSZ, SIG_IGN);
    sighandler_t on_closed_pipe = signal(SIGPIPE, SIG_IGN);
    /* The target is checked first, so that a mistake does not cost the previous recording. */
    bool succeeded = sampler_check(&options->sampler, error) &&
                     output_name_fill(&options->output, &options->sampler, error) &&
                     open_writers(dump, options, error) && sample(dump, &options->sampler, error);
    signal(SIGPIPE, on_closed_pipe);
    return succeeded;
}

static void tell_of_saving(const struct dump *dump, const char *output, const char *pattern)
{
    uint64_t threads = tally_totals(dump->tally).threads;
    message("wrote the stacks of %" PRIu64 " thread%s to %s", threads, threads == 1 ? "" : "s",
            g_str_equal(output, "-") ? "standard output" : output);
    record_summary_suggest(output, pattern, " --view stacks");
}

/* The files of a process in a container are found only under its own root. */
static GStrv list_roots(const struct dump_options *options)
{
    g_autoptr(GStrvBuilder) roots = g_strv_builder_new();
    g_strv_builder_addv(roots, (const char **)options->files.search.sysroots);
    g_strv_builder_add(roots, "/");
    for (unsigned index = 0; index < options->sampler.pid_count; index++) {
        g_autofree char *root = g_strdup_printf("/proc/%d/root", options->sampler.pids[index]);
        g_strv_builder_add(roots, root);
    }
    return g_strv_builder_end(roots);
}

static bool write_view(const struct profile *profile, struct dump_options *options,
                       GPtrArray *warnings, GError **error)
{
    struct output output;
    if (!output_open(&output, "-", error))
        return false;
    struct text_style *style = &options->report.style;
    *style = output_style(&output);
    style->full_names = options->full_names;
    style->columns = options->full_names ? 0 : style->columns;
    if (report_write(profile, &options->report, output.stream, warnings, error))
        return output_commit(&output, error);
    output_abandon(&output);
    return false;
}

static bool print(const struct dump *dump, struct dump_options *options, GError **error)
{
    privileges_limit(ROLE_REPORTER);
    g_auto(GStrv) roots = list_roots(options);
    struct file_search search = options->files.search;
    search.sysroots = (const char *const *)roots;
    g_autofree char *path = recording_writer_readable_path(dump->printed);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct profile *profile = profile_load((const char *[]){path, NULL}, &search, warnings, error);
    bool succeeded = profile && write_view(profile, options, warnings, error);
    profile_destroy(profile);
    for (unsigned index = 0; index < warnings->len; index++)
        message("warning: %s", (const char *)warnings->pdata[index]);
    return succeeded;
}

int dump_command(int argc, char **argv)
{
    struct dump_options options;
    dump_options_parse(&options, argc, argv);
    const char *pattern = options.output;
    struct dump dump = {.tally = tally_create()};
    g_autoptr(GError) error = NULL;
    bool succeeded =
        target_choose(&options.target, &options.sampler) && record(&dump, &options, &error);
    if (succeeded && options.output && !options.quiet)
        tell_of_saving(&dump, options.output, pattern);
    succeeded = succeeded && (!options.prints || print(&dump, &options, &error));
    if (error)
        message("%s", error->message);
    recording_writer_destroy(dump.saved);
    recording_writer_destroy(dump.printed);
    tally_destroy(dump.tally);
    dump_options_deinit(&options);
    return succeeded ? STATUS_OK : STATUS_FAILURE;
}
