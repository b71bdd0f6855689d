#include "cli/on_rotate.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/message.h"
#include "lib/base/clock.h"
#include "lib/base/resources.h"

#define SILENT_WAIT_NS NS_PER_S
#define PATIENCE_NS (10 * NS_PER_S)

struct on_rotate {
    const char *name; /* of the command */
    pid_t runner;
    int socket;          /* -1 once the runner has exited */
    GHashTable *pending; /* the paths whose commands have not ended */
    int64_t last_end_ns;
};

struct on_rotate *on_rotate_start(const struct on_rotate_options *options, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        failure_set(error, 0, "cannot start the process for --on-rotate: %s", failure_cause(errno));
        return NULL;
    }
    pid_t recorder = getpid(), runner = fork();
    if (runner == 0)
        runner_main(options, recorder, ends[1]);
    int cause = errno;
    close(ends[1]);
    if (runner < 0) {
        close(ends[0]);
        failure_set(error, 0, "cannot start the process for --on-rotate: %s",
                    resources_start_failure(cause));
        return NULL;
    }
    struct on_rotate on_rotate = {options->command[0], runner, ends[0],
                                  .pending =
                                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&on_rotate, sizeof on_rotate);
}

pid_t on_rotate_runner(const struct on_rotate *on_rotate)
{
    return on_rotate->runner;
}

bool on_rotate_submit(void *context, const char *path)
{
    struct on_rotate *on_rotate = context;
    bool is_sent = send(on_rotate->socket, path, strlen(path) + 1, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    if (is_sent)
        g_hash_table_add(on_rotate->pending, g_strdup(path));
    else
        message("--on-rotate: %s is not run on %s, since process %d, which starts it, %s",
                on_rotate->name, path, on_rotate->runner,
                errno == EAGAIN ? "does not answer" : "has died");
    return is_sent;
}

/* The files that are pending then stay spared, as their commands may still be running. */
static void lose_runner(struct on_rotate *on_rotate, struct progress *progress)
{
    unsigned files = g_hash_table_size(on_rotate->pending);
    close(on_rotate->socket);
    on_rotate->socket = -1;
    if (files == 0)
        return;
    progress_clear(progress);
    message("--on-rotate: process %d has died, so %s may not have finished with %u file%s",
            on_rotate->runner, on_rotate->name, files, files == 1 ? "" : "s");
}

void on_rotate_poll(struct on_rotate *on_rotate, struct recording_store *store,
                    struct progress *progress)
{
    while (on_rotate->socket >= 0) {
        struct runner_report report;
        ssize_t bytes = recv(on_rotate->socket, &report, sizeof report, MSG_DONTWAIT);
        if (bytes < 0 && errno == EAGAIN)
            return;
        if (bytes <= 0) {
            lose_runner(on_rotate, progress);
        } else if (report.news == RUNNER_WARNS) {
            progress_clear(progress);
            message("--on-rotate: %s", report.text);
        } else {
            store_release(store, report.text);
            g_hash_table_remove(on_rotate->pending, report.text);
            on_rotate->last_end_ns = monotonic_ns();
        }
    }
}

static void await_commands(struct on_rotate *on_rotate, struct recording_store *store, bool quiet)
{
    unsigned signals = interruption_count();
    int64_t start_ns = on_rotate->last_end_ns = monotonic_ns();
    while (on_rotate->socket >= 0 && interruption_count() == signals &&
           monotonic_ns() - on_rotate->last_end_ns < PATIENCE_NS) {
        if (!quiet && monotonic_ns() - start_ns >= SILENT_WAIT_NS) {
            message("--on-rotate: waiting for %s; Ctrl-C leaves it running", on_rotate->name);
            quiet = true;
        }
        poll(&(struct pollfd){on_rotate->socket, POLLIN, 0}, 1, WAKE_PERIOD_US / 1000);
        on_rotate_poll(on_rotate, store, &(struct progress){0});
    }
}

void on_rotate_finish(struct on_rotate *on_rotate, struct recording_store *store, bool quiet)
{
    shutdown(on_rotate->socket, SHUT_WR);
    await_commands(on_rotate, store, quiet);
    unsigned files = g_hash_table_size(on_rotate->pending);
    if (on_rotate->socket < 0)
        TEMP_FAILURE_RETRY(waitpid(on_rotate->runner, NULL, 0));
    else if (files > 0)
        message("--on-rotate: %s has not finished with %u file%s, and goes on; to end it: kill %d",
                on_rotate->name, files, files == 1 ? "" : "s", on_rotate->runner);
    close(on_rotate->socket);
    g_hash_table_unref(on_rotate->pending);
    g_free(on_rotate);
}
