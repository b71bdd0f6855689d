#include "cli/top/keeper.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "lib/base/resources.h"
#include "lib/record/reader.h"

enum {
    MAX_OUTCOME_BYTES = 1024
};

struct keeper {
    struct recording_writer *spool;
    pid_t saver;
    int socket;
    bool saving;
};

struct copy {
    struct recording_writer *writer;
    uint64_t duration_us;
};

static void copy_record(void *context, const struct record *record)
{
    struct copy *copy = context;
    recording_writer_add(copy->writer, record);
    if (record->type == RECORD_TICK)
        copy->duration_us += record->tick.elapsed_us;
}

static bool copy_spool(struct copy *copy, GError **error)
{
    struct recording_extent extent;
    lseek(STDIN_FILENO, 0, SEEK_SET);
    if (!recording_read("-", (struct record_sink){copy_record, copy}, &extent, error))
        return false;
    if (extent.cut_off)
        recording_writer_add(copy->writer, &(struct record){RECORD_END, .end = {END_REQUESTED}});
    return recording_writer_flush(copy->writer, error);
}

static char *save(const char *path)
{
    g_autoptr(GError) error = NULL;
    struct copy copy = {.writer = recording_writer_create(path, &error)};
    bool saved = copy.writer && copy_spool(&copy, &error);
    recording_writer_destroy(copy.writer);
    return saved ? g_strdup_printf("wrote the first %.1f s to %s", (double)copy.duration_us / 1e6,
                                   path)
                 : g_strdup(error->message);
}

/* Saves once for each byte that comes, until the socket closes. */
__attribute__((noreturn)) static void serve(int socket, int spool, const char *path)
{
    privileges_limit(ROLE_REPORTER);
    dup2(spool, STDIN_FILENO);
    for (char request; read(socket, &request, 1) == 1;) {
        g_autofree char *outcome = save(path);
        send(socket, outcome, strlen(outcome), MSG_NOSIGNAL);
    }
    _exit(0);
}

/* Sets *reader to a descriptor of its own for the file. */
static struct recording_writer *create_spool(int *reader, GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_tmp_dir(), "stopframe-XXXXXX", NULL);
    if (!g_mkdtemp(folder)) {
        failure_set(error, errno, "cannot keep the samples in %s", g_get_tmp_dir());
        return NULL;
    }
    g_autofree char *path = g_build_filename(folder, "samples", NULL);
    struct recording_writer *spool = recording_writer_create(path, error);
    *reader = open(path, O_RDONLY | O_CLOEXEC);
    unlink(path);
    rmdir(folder);
    return spool;
}

struct keeper *keeper_create(const char *path, GError **error)
{
    int reader = -1, sockets[2] = {-1, -1};
    struct keeper keeper = {.spool = create_spool(&reader, error), .saver = -1};
    if (keeper.spool && reader >= 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0)
        keeper.saver = fork();
    if (keeper.saver == 0) {
        close(sockets[0]);
        serve(sockets[1], reader, path);
    }
    if (keeper.spool && keeper.saver < 0)
        failure_set(error, 0, "cannot start the process that saves: %s",
                    resources_start_failure(errno));
    close(reader);
    close(sockets[1]);
    keeper.socket = sockets[0];
    if (keeper.saver > 0)
        return g_memdup2(&keeper, sizeof keeper);
    close(keeper.socket);
    recording_writer_destroy(keeper.spool);
    return NULL;
}

char *keeper_destroy(struct keeper *keeper)
{
    shutdown(keeper->socket, SHUT_WR);
    TEMP_FAILURE_RETRY(waitpid(keeper->saver, NULL, 0));
    char *outcome = keeper_outcome(keeper);
    close(keeper->socket);
    recording_writer_destroy(keeper->spool);
    g_free(keeper);
    return outcome;
}

static bool is_full(const struct keeper *keeper)
{
    return recording_writer_file_bytes(keeper->spool) >= (uint64_t)KEEPER_MAX_MIB << 20;
}

void keeper_add(struct keeper *keeper, const struct record *record)
{
    if (!is_full(keeper))
        recording_writer_add(keeper->spool, record);
}

void keeper_begin_save(struct keeper *keeper)
{
    if (keeper->saving)
        return;
    recording_writer_flush(keeper->spool, NULL);
    send(keeper->socket, "w", 1, MSG_NOSIGNAL);
    keeper->saving = true;
}

char *keeper_outcome(struct keeper *keeper)
{
    if (!keeper->saving)
        return NULL;
    char outcome[MAX_OUTCOME_BYTES] = "";
    ssize_t length = recv(keeper->socket, outcome, sizeof outcome - 1, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN)
        return NULL;
    keeper->saving = false;
    g_autoptr(GError) error = NULL;
    if (length <= 0)
        return g_strdup("nothing was saved, as the process that saves has died");
    if (!recording_writer_flush(keeper->spool, &error))
        return g_strdup_printf("%s; the rest is lost: %s", outcome, error->message);
    if (is_full(keeper))
        return g_strdup_printf("%s; only %d MiB are kept without -o", outcome, KEEPER_MAX_MIB);
    return g_strdup(outcome);
}
