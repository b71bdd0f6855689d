#include "lib/record/rotated_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/printable.h"
#include "lib/record/store.h"

#define SUFFIX ".rec"

/* An inode's number is used again at once, so the time of birth is part of the identity. */
struct identity {
    uint64_t inode, birth_ns;
};

struct shelved_file {
    struct identity identity;
    char *name;
};

struct shelf {
    int folder;
    char *stem; /* with the folder */
    uint64_t count;
    bool removes;
    GQueue files;
};

static char *stem_of(const char *path)
{
    return g_strndup(path, strlen(path) - (g_str_has_suffix(path, SUFFIX) ? strlen(SUFFIX) : 0));
}

char *store_series_pattern(const char *path)
{
    g_autofree char *stem = stem_of(path), *quoted = shell_word(stem);
    return g_strconcat(quoted, "-*Z-*" SUFFIX, NULL);
}

struct shelf *shelf_open(const char *path, bool removes, GError **error)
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
    struct shelf shelf = {folder, stem_of(path), .removes = removes};
    return g_memdup2(&shelf, sizeof shelf);
}

static void file_destroy(void *file)
{
    g_free(((struct shelved_file *)file)->name);
    g_free(file);
}

void shelf_close(struct shelf *shelf)
{
    if (!shelf)
        return;
    close(shelf->folder);
    g_queue_clear_full(&shelf->files, file_destroy);
    g_free(shelf->stem);
    g_free(shelf);
}

/* All zero if there is no such file. */
static struct identity identify(int descriptor, const char *name)
{
    struct statx status = {0};
    statx(descriptor, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status);
    return (struct identity){status.stx_ino, status.stx_btime.tv_sec * UINT64_C(1000000000) +
                                                 status.stx_btime.tv_nsec};
}

static struct recording_writer *start_file(struct shelf *shelf, int descriptor, const char *path,
                                           const char *name, GError **error)
{
    flock(descriptor,
          LOCK_EX | LOCK_NB); /* so that no other recorder takes it for a finished one */
    struct identity identity = identify(descriptor, "");
    struct recording_writer *writer = recording_writer_create_on(descriptor, path, error);
    if (!writer) {
        unlinkat(shelf->folder, name, 0);
    } else if (shelf->removes) {
        struct shelved_file file = {identity, g_strdup(name)};
        g_queue_push_tail(&shelf->files, g_memdup2(&file, sizeof file));
    }
    return writer;
}

struct recording_writer *shelf_add(struct shelf *shelf, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    for (;;) {
        g_autofree char *path =
            g_strdup_printf("%s-%s-%06" PRIu64 SUFFIX, shelf->stem, stamp, ++shelf->count);
        g_autofree char *name = g_path_get_basename(path);
        int descriptor = openat(shelf->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor >= 0)
            return start_file(shelf, descriptor, path, name, error);
        if (errno != EEXIST) {
            failure_set(error, errno, "cannot create %s", path);
            return NULL;
        }
    }
}

void shelf_prune(struct shelf *shelf, unsigned keep)
{
    while (shelf->files.length > keep) {
        struct shelved_file *file = g_queue_pop_head(&shelf->files);
        struct identity present = identify(shelf->folder, file->name);
        if (memcmp(&present, &file->identity, sizeof present) == 0)
            unlinkat(shelf->folder, file->name, 0);
        file_destroy(file);
    }
}
