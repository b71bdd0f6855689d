#include <unistd.h>

#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/log.h"
#include "cli/message.h"
#include "cli/on_rotate.h"
#include "cli/out_of_memory.h"
#include "cli/output_name.h"
#include "cli/progress.h"
#include "cli/record_summary.h"

struct recording {
    const struct record_options *options;
    struct recording_store *store;
    struct profile_builder *builder;
    struct sampling_log *log;    /* or NULL */
    struct on_rotate *on_rotate; /* or NULL */
    struct sampler *sampler;
    struct progress progress;
    bool told_of_obstacle;
    bool told_of_lost_access;
    bool write_failed;
    bool closed; /* the store takes no more */
};

static void tell_of_pause(struct recording *recording, enum record_type type)
{
    int64_t delay_ns = recording->options->sampler.delay_ns;
    bool at_start = profile_builder_totals(recording->builder).ticks == 0;
    progress_clear(&recording->progress);
    if (type == RECORD_RESUME)
        message("sampling; to pause: kill -USR1 %d", getpid());
    else if (at_start && delay_ns && delay_ns != SAMPLER_UNTIL_RESUMED)
        message("sampling begins in %g s; to begin now: kill -USR2 %d", (double)delay_ns / 1e9,
                getpid());
    else
        message("paused; to resume: kill -USR2 %d", getpid());
}

static void accept_record(void *context, const struct record *record)
{
    struct recording *recording = context;
    if (!store_add(recording->store, record))
        return;
    if ((record->type == RECORD_PAUSE || record->type == RECORD_RESUME) &&
        !recording->options->quiet)
        tell_of_pause(recording, record->type);
    if (record->type == RECORD_RESUME)
        recording->progress.paused_us += (int64_t)record->resume.paused_us;
    profile_builder_add(recording->builder, record);
    if (recording->log)
        sampling_log_add(recording->log, record);
}

static void accept_log(void *context, const char *line)
{
    sampling_log_note(((struct recording *)context)->log, line);
}

static void tell_of_limit(const struct record_options *options)
{
    g_autofree char *size = g_format_size(options->store.max_bytes);
    message(options->store.rotation_us ? "the size limit of %s leaves a file too little room for "
                                         "samples, so the recording ends"
                                       : "the recording has reached the size limit of %s, and ends",
            size);
    if (options->sampler.command)
        message_detail("%s runs on, and is no longer sampled", options->sampler.command[0]);
}

static void flush(struct recording *recording)
{
    g_autoptr(GError) error = NULL;
    if (recording->closed)
        return;
    recording->write_failed = !store_flush(recording->store, &error);
    recording->closed = recording->write_failed || store_status(recording->store).full;
    if (!recording->closed)
        return;
    progress_clear(&recording->progress);
    if (error)
        message("%s; %s", error->message,
                store_status(recording->store).wrote_result
                    ? "the recording ends with what was written before"
                    : "nothing was saved, and no file was replaced");
    else
        tell_of_limit(recording->options);
    /* A launched command still gets to run its course, and to be ended at the duration. */
    if (recording->options->sampler.command)
        sampler_request_retirement(recording->sampler);
    else
        sampler_request_end(recording->sampler);
}

static void tell_of_obstacle(struct recording *recording)
{
    const char *obstacle = sampler_status(recording->sampler)->obstacle;
    if (obstacle && !recording->told_of_obstacle && !recording->options->quiet) {
        progress_clear(&recording->progress);
        message("waiting for %s, which does not answer", obstacle);
    }
    recording->told_of_obstacle = obstacle != NULL;
}

/* The end of a series, at which this is said in any case, may be weeks away. */
static void tell_of_lost_access(struct recording *recording)
{
    const char *cause = sampler_status(recording->sampler)->lost_access;
    if (!cause || recording->told_of_lost_access || !recording->options->store.rotation_us)
        return;
    progress_clear(&recording->progress);
    message("stacks will be missing, because %s", cause);
    recording->told_of_lost_access = true;
}

static void record_until_finished(struct recording *recording)
{
    const struct sampler_status *status = sampler_status(recording->sampler);
    int64_t flush_us = 0;
    progress_init(&recording->progress, recording->options->sampler.command != NULL,
                  g_get_monotonic_time());
    while (!status->finished) {
        sampler_pump(recording->sampler, WAKE_PERIOD_US);
        tell_of_obstacle(recording);
        tell_of_lost_access(recording);
        if (recording->on_rotate)
            on_rotate_poll(recording->on_rotate, recording->store, &recording->progress);
        if (interruption_signal())
            sampler_request_end(recording->sampler);
        int pause_signal = interruption_take_pause_signal();
        if (pause_signal)
            sampler_request_pause(recording->sampler, pause_signal == SIGUSR1);
        int64_t now_us = g_get_monotonic_time();
        if (now_us >= flush_us || status->recording_ended || store_status(recording->store).full) {
            flush(recording);
            flush_us = now_us + FLUSH_PERIOD_US;
        }
        if (!recording->options->quiet && !recording->closed && !status->recording_ended &&
            !status->paused)
            progress_update(&recording->progress, recording->builder, now_us);
    }
    progress_clear(&recording->progress);
}

static int failure_status(const struct record_options *options)
{
    return options->sampler.command ? STATUS_LAUNCH_FAILURE : STATUS_FAILURE;
}

static int exit_status(const struct record_options *options, const struct sampler_status *status)
{
    if (status->fate == FATE_EXITED)
        return status->exit_status;
    bool abandoned = options->sampler.command && status->end_reason == END_REQUESTED;
    return abandoned ? STATUS_SIGNAL_BASE + (interruption_signal() ?: SIGTERM) : STATUS_OK;
}

/* Destroys the sampler, and returns the exit status. */
static int conclude(struct recording *recording)
{
    const struct record_options *options = recording->options;
    const struct sampler_status *status = sampler_status(recording->sampler);
    if (status->failure)
        message("%s", status->failure->message);
    record_summary_warn(options, status, recording->builder, recording->closed);
    bool failed = recording->write_failed || status->failure;
    int result = failed ? failure_status(options) : exit_status(options, status);
    g_clear_pointer(&recording->sampler, sampler_destroy);
    if (!failed && !options->quiet)
        record_summary_print(options, recording->builder, store_status(recording->store));
    return result;
}

/* For an error of the sampler, whose code tells that a command could not be run. */
static int refuse(const struct record_options *options, const GError *error)
{
    message("%s", error->message);
    if (!options->sampler.command || error->code == 0 || error->code == EINTR)
        return failure_status(options);
    return error->code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

static int record_to(struct record_options *options, struct recording_store *store,
                     struct sampling_log *log, struct on_rotate *on_rotate)
{
    g_autoptr(GError) error = NULL;
    struct recording recording = {.options = options,
                                  .store = store,
                                  .builder = profile_builder_create_cpu_sums(),
                                  .log = log,
                                  .on_rotate = on_rotate};
    options->sampler.log = log ? accept_log : NULL;
    recording.sampler =
        sampler_start(&options->sampler, (struct record_sink){accept_record, &recording}, &error);
    interruption_listen();
    interruption_listen_for_pauses();
    if (recording.sampler)
        record_until_finished(&recording);
    int status = recording.sampler ? conclude(&recording) : refuse(options, error);
    profile_builder_destroy(recording.builder);
    return status;
}

static int open_and_record(struct record_options *options, struct on_rotate *on_rotate)
{
    g_autoptr(GError) error = NULL;
    bool logs = options->log_path || options->verbosity;
    struct sampling_log *log =
        logs ? sampling_log_create(options->log_path, options->verbosity > 1, &error) : NULL;
    options->store.path = options->output;
    options->store.on_finished = on_rotate ? on_rotate_submit : NULL;
    options->store.context = on_rotate;
    options->sampler.left_out = on_rotate ? on_rotate_runner(on_rotate) : 0;
    struct recording_store *store = error ? NULL : store_create(&options->store, &error);
    int status = failure_status(options);
    if (store) {
        interruption_defer(&options->sampler.command_mask);
        interruption_defer_pauses();
        status = record_to(options, store, log, on_rotate);
        store_close(store);
    } else {
        message("%s", error->message);
    }
    if (on_rotate)
        on_rotate_finish(on_rotate, store, options->quiet);
    store_destroy(store);
    sampling_log_destroy(log);
    return status;
}

/* The checks come first, so that a mistake does not cost the previous recording. */
static int check_and_record(struct record_options *options)
{
    g_autoptr(GError) error = NULL;
    char **on_rotate_command = options->on_rotate.command;
    if (on_rotate_command && !sampler_check_command(on_rotate_command[0], &error)) {
        message("--on-rotate: %s", error->message);
        return failure_status(options);
    }
    if (!target_choose(&options->target, &options->sampler))
        return failure_status(options);
    struct on_rotate *on_rotate = NULL;
    if (!sampler_check(&options->sampler, &error) ||
        !output_name_fill(&options->output, &options->sampler, &error) ||
        !output_name_fill(&options->log_path, &options->sampler, &error) ||
        (on_rotate_command && !(on_rotate = on_rotate_start(&options->on_rotate, &error))))
        return refuse(options, error);
    return open_and_record(options, on_rotate);
}

int record_command(int argc, char **argv)
{
    struct record_options options;
    record_options_parse(&options, argc, argv);
    out_of_memory_exit_with(failure_status(&options));
    int status = check_and_record(&options);
    record_options_deinit(&options);
    return status;
}
