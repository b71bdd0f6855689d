#include "cli/command.h"
#include "cli/message.h"
#include "cli/top/watch.h"

static int open_and_watch(struct top_options *options)
{
    g_autoptr(GError) error = NULL;
    struct recording_writer *writer = NULL;
    if (sampler_check(&options->sampler, &error) && options->output)
        writer = recording_writer_create(options->output, &error);
    if (error) {
        message("%s", error->message);
        return STATUS_FAILURE;
    }
    int status = watch_target(options, writer);
    recording_writer_destroy(writer);
    return status;
}

int top_command(int argc, char **argv)
{
    struct top_options options;
    top_options_parse(&options, argc, argv);
    int status = target_choose(&options.target, &options.sampler) ? open_and_watch(&options)
                                                                  : STATUS_FAILURE;
    target_deinit(&options.target);
    return status;
}
