#include "lib/record/rotation/rotated_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/printable.h"

#define SUFFIX ".rec"

/* File systems reuse an inode number at once, so the creation time is part of the identity. */
struct identity {
    uint64_t inode, birth_ns;
};

struct rotated_file {
    struct identity identity;
    char *name;
    bool is_spared;
};

struct rotated_files {
    int folder;
    char *stem; /* with the folder */
    uint64_t count;
    char *newest;
    bool will_prune;
    GQueue created; /* struct rotated_file, oldest first; empty unless will_prune */
};

static char *stem_of(const char *path)
{
    return g_strndup(path, strlen(path) - (g_str_has_suffix(path, SUFFIX) ? strlen(SUFFIX) : 0));
}

char *rotated_files_pattern(const char *path)
{
    g_autofree char *stem = stem_of(path), *quoted = shell_word(stem);
    return g_strconcat(quoted, "-*Z-*" SUFFIX, NULL);
}

struct rotated_files *rotated_files_open(const char *path, bool will_prune, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        failure_set(error, 0, "%s is not a file, so a series cannot be named after it", path);
        return NULL;
    }
    g_autofree char *folder_path = g_path_get_dirname(path);
    int folder = open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        failure_set(error, errno, "cannot create files in %s", folder_path);
        return NULL;
    }
    struct rotated_files files = {folder, stem_of(path), .will_prune = will_prune};
    return g_memdup2(&files, sizeof files);
}

static void file_destroy(void *file)
{
    g_free(((struct rotated_file *)file)->name);
    g_free(file);
}

void rotated_files_close(struct rotated_files *files)
{
    if (!files)
        return;
    close(files->folder);
    g_queue_clear_full(&files->created, file_destroy);
    g_free(files->stem);
    g_free(files->newest);
    g_free(files);
}

/* All zero if there is no such file. */
static struct identity identify(int descriptor, const char *name)
{
    struct statx status = {0};
    statx(descriptor, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status);
    return (struct identity){status.stx_ino, status.stx_btime.tv_sec * (uint64_t)NS_PER_S +
                                                 status.stx_btime.tv_nsec};
}

static struct recording_writer *start_file(struct rotated_files *files, int descriptor,
                                           const char *path, const char *name, GError **error)
{
    /* The lock tells other recorders that the file is still being written. */
    flock(descriptor, LOCK_EX | LOCK_NB);
    struct identity identity = identify(descriptor, "");
    struct recording_writer *writer = recording_writer_create_on(descriptor, path, error);
    if (!writer) {
        unlinkat(files->folder, name, 0);
        return NULL;
    }
    g_free(files->newest);
    files->newest = g_strdup(path);
    if (files->will_prune) {
        struct rotated_file file = {identity, .name = g_strdup(name)};
        g_queue_push_tail(&files->created, g_memdup2(&file, sizeof file));
    }
    return writer;
}

struct recording_writer *rotated_files_add(struct rotated_files *files, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    for (;;) {
        g_autofree char *path =
            g_strdup_printf("%s-%s-%06" PRIu64 SUFFIX, files->stem, stamp, ++files->count);
        g_autofree char *name = g_path_get_basename(path);
        int descriptor = openat(files->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor >= 0)
            return start_file(files, descriptor, path, name, error);
        if (errno != EEXIST) {
            failure_set(error, errno, "cannot create %s", path);
            return NULL;
        }
    }
}

const char *rotated_files_newest(const struct rotated_files *files)
{
    return files->newest;
}

void rotated_files_spare(struct rotated_files *files, const char *path, bool is_spared)
{
    g_autofree char *name = g_path_get_basename(path);
    for (GList *link = files->created.tail; link; link = link->prev) {
        struct rotated_file *file = link->data;
        if (g_str_equal(file->name, name)) {
            file->is_spared = is_spared;
            return;
        }
    }
}

void rotated_files_prune(struct rotated_files *files, unsigned keep)
{
    GList *next = files->created.head;
    for (unsigned remaining = files->created.length; remaining > keep; remaining--) {
        GList *link = next;
        struct rotated_file *file = link->data;
        next = link->next;
        if (file->is_spared)
            continue;
        struct identity present = identify(files->folder, file->name);
        if (memcmp(&present, &file->identity, sizeof present) == 0)
            unlinkat(files->folder, file->name, 0);
        g_queue_delete_link(&files->created, link);
        file_destroy(file);
    }
}
