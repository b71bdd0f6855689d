#include "cli/command.h"
#include "cli/message.h"
#include "cli/top/watch.h"

int top_command(int argc, char **argv)
{
    struct top_options options;
    top_options_parse(&options, argc, argv);
    g_autoptr(GArray) pids = options.target.pids;
    if (!target_resolve(&options.target))
        return STATUS_FAILURE;
    options.sampler.pids = (pid_t *)pids->data;
    options.sampler.pid_count = pids->len;

    g_autoptr(GError) error = NULL;
    struct recording_writer *writer = NULL;
    if (sampler_check(&options.sampler, &error) && options.output)
        writer = recording_writer_create(options.output, &error);
    if (error) {
        message("%s", error->message);
        return STATUS_FAILURE;
    }
    int status = watch_target(&options, writer);
    recording_writer_destroy(writer);
    return status;
}
