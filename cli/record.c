#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/journal.h"
#include "cli/message.h"
#include "cli/output_name.h"
#include "cli/progress.h"
#include "cli/record_summary.h"
#include "recording_writer.h"

enum {
    /* Records can be a tenth of a second on their way, and at most one second may be lost. */
    FLUSH_PERIOD_US = 800000,
    WAKE_PERIOD_US = 100000,
};

struct recording {
    const struct record_options *options;
    struct recording_writer *writer;
    struct tally *tally;
    struct journal *journal; /* or NULL */
    struct sampler *sampler;
    struct progress progress;
    bool write_failed;
};

static void accept_record(void *context, const struct record *record)
{
    struct recording *recording = context;
    recording_writer_add(recording->writer, record);
    tally_add(recording->tally, record);
    if (recording->journal)
        journal_add(recording->journal, record);
}

static void accept_log(void *context, const char *line)
{
    journal_note(((struct recording *)context)->journal, line);
}

static void flush(struct recording *recording)
{
    g_autoptr(GError) error = NULL;
    if (recording->write_failed || recording_writer_flush(recording->writer, &error))
        return;
    recording->write_failed = true;
    progress_clear(&recording->progress);
    message("%s; the recording ends with what was written before", error->message);
    /* A launched command still gets to run its course, and to be ended at the duration. */
    if (!recording->options->sampler.command)
        sampler_request_end(recording->sampler);
}

static void record_until_finished(struct recording *recording)
{
    const struct sampler_status *status = sampler_status(recording->sampler);
    int64_t flush_us = 0;
    progress_init(&recording->progress, recording->options->sampler.command != NULL,
                  g_get_monotonic_time());
    while (!status->finished) {
        if (interruption_wait(sampler_descriptor(recording->sampler), WAKE_PERIOD_US))
            sampler_pump(recording->sampler);
        if (interruption_signal())
            sampler_request_end(recording->sampler);
        int64_t now_us = g_get_monotonic_time();
        if (now_us >= flush_us || status->recording_ended) {
            flush(recording);
            flush_us = now_us + FLUSH_PERIOD_US;
        }
        if (!recording->options->quiet && !recording->write_failed && !status->recording_ended)
            progress_update(&recording->progress, recording->tally, now_us);
    }
    progress_clear(&recording->progress);
}

static int failure_status(const struct record_options *options)
{
    return options->sampler.command ? STATUS_LAUNCH_FAILURE : STATUS_FAILURE;
}

static int conclude(const struct recording *recording)
{
    const struct record_options *options = recording->options;
    const struct sampler_status *status = sampler_status(recording->sampler);
    if (status->failure)
        message("%s", status->failure->message);
    record_summary_warn(options, status, recording->tally);
    if (recording->write_failed || status->failure)
        return failure_status(options);
    if (!options->quiet)
        record_summary_print(options, recording->tally,
                             recording_writer_file_bytes(recording->writer));
    if (status->fate == FATE_EXITED)
        return status->exit_status;
    bool abandoned = options->sampler.command && status->end_reason == END_REQUESTED;
    return abandoned ? STATUS_SIGNAL_BASE + (interruption_signal() ?: SIGTERM) : STATUS_OK;
}

/* For an error of the sampler, whose code tells that a command could not be run. */
static int refuse(const struct record_options *options, const GError *error)
{
    message("%s", error->message);
    if (!options->sampler.command || error->code == 0)
        return failure_status(options);
    return error->code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

static int record_to(struct record_options *options, struct recording_writer *writer,
                     struct journal *journal)
{
    g_autoptr(GError) error = NULL;
    struct recording recording = {
        .options = options, .writer = writer, .tally = tally_create(), .journal = journal};
    options->sampler.log = journal ? accept_log : NULL;
    recording.sampler =
        sampler_start(&options->sampler, (struct record_sink){accept_record, &recording}, &error);
    interruption_listen();
    if (recording.sampler)
        record_until_finished(&recording);
    int status = recording.sampler ? conclude(&recording) : refuse(options, error);
    g_clear_pointer(&recording.sampler, sampler_destroy);
    tally_destroy(recording.tally);
    return status;
}

int record_command(int argc, char **argv)
{
    struct record_options options;
    record_options_parse(&options, argc, argv);
    G_GNUC_UNUSED g_autoptr(GArray) pids = options.target.pids;
    if (!target_choose(&options.target, &options.sampler))
        return STATUS_FAILURE;

    /* The target is checked first, so that a mistake does not cost the previous recording. */
    g_autoptr(GError) error = NULL;
    if (!sampler_check(&options.sampler, &error) ||
        !output_name_fill(&options.output, &options.sampler, &error) ||
        !output_name_fill(&options.log_path, &options.sampler, &error))
        return refuse(&options, error);
    bool logs = options.log_path || options.verbosity;
    struct journal *journal =
        logs ? journal_create(options.log_path, options.verbosity > 1, &error) : NULL;
    struct recording_writer *writer =
        error ? NULL : recording_writer_create(options.output, &error);
    int status = failure_status(&options);
    if (writer) {
        interruption_defer(&options.sampler.command_mask);
        status = record_to(&options, writer, journal);
    } else {
        message("%s", error->message);
    }
    recording_writer_destroy(writer);
    journal_destroy(journal);
    return status;
}
