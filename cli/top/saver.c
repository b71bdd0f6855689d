#include "cli/top/saver.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "lib/base/resources.h"
#include "lib/record/reader/reader.h"

enum {
    MAX_OUTCOME_BYTES = 1024
};

struct saver {
    struct recording_writer *spool;
    pid_t pid;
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

struct saver *saver_create(const char *path, GError **error)
{
    int reader = -1, sockets[2] = {-1, -1};
    struct saver saver = {.spool = create_spool(&reader, error), .pid = -1};
    if (saver.spool && reader >= 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0)
        saver.pid = fork();
    if (saver.pid == 0) {
        close(sockets[0]);
        serve(sockets[1], reader, path);
    }
    if (saver.spool && saver.pid < 0)
        failure_set(error, 0, "cannot start the process that saves: %s",
                    resources_start_failure(errno));
    close(reader);
    close(sockets[1]);
    saver.socket = sockets[0];
    if (saver.pid > 0)
        return g_memdup2(&saver, sizeof saver);
    close(saver.socket);
    recording_writer_destroy(saver.spool);
    return NULL;
}

char *saver_destroy(struct saver *saver)
{
    shutdown(saver->socket, SHUT_WR);
    TEMP_FAILURE_RETRY(waitpid(saver->pid, NULL, 0));
    char *outcome = saver_outcome(saver);
    close(saver->socket);
    recording_writer_destroy(saver->spool);
    g_free(saver);
    return outcome;
}

static bool is_full(const struct saver *saver)
{
    return recording_writer_file_bytes(saver->spool) >= (uint64_t)SAVER_MAX_MIB << 20;
}

void saver_add(struct saver *saver, const struct record *record)
{
    if (!is_full(saver))
        recording_writer_add(saver->spool, record);
}

void saver_begin(struct saver *saver)
{
    if (saver->saving)
        return;
    recording_writer_flush(saver->spool, NULL);
    send(saver->socket, "w", 1, MSG_NOSIGNAL);
    saver->saving = true;
}

char *saver_outcome(struct saver *saver)
{
    if (!saver->saving)
        return NULL;
    char outcome[MAX_OUTCOME_BYTES] = "";
    ssize_t length = recv(saver->socket, outcome, sizeof outcome - 1, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN)
        return NULL;
    saver->saving = false;
    g_autoptr(GError) error = NULL;
    if (length <= 0)
        return g_strdup("nothing was saved, as the process that saves has died");
    if (!recording_writer_flush(saver->spool, &error))
        return g_strdup_printf("%s; the rest is lost: %s", outcome, error->message);
    if (is_full(saver))
        return g_strdup_printf("%s; only %d MiB are kept without -o", outcome, SAVER_MAX_MIB);
    return g_strdup(outcome);
}
