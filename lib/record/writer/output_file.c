#include "lib/record/writer/output_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "lib/base/standard_output.h"
#include "lib/base/temporary_file.h"
#include "lib/record/format.h"
#include "lib/record/reader/reader.h"

enum {
    MAX_EMPTY_BYTES = 16 << 10
};

static void note_sample(void *has_sample, const struct record *record)
{
    *(bool *)has_sample |= record->type == RECORD_SAMPLE;
}

/* A recorder that is killed at its start, or whose command fails at once, leaves such a file. It
 * must not replace the useful recording in PATH.old. */
static bool has_no_samples(int descriptor, const char *path)
{
    char start[MAX_EMPTY_BYTES + 1];
    ssize_t length = read(descriptor, start, sizeof start);
    if (length < 0 || length > MAX_EMPTY_BYTES || !recording_magic_matches(start, length))
        return false;
    bool has_sample = false;
    struct recording_extent extent;
    return length <= RECORDING_HEADER_BYTES ||
           (recording_read(path, (struct record_sink){note_sample, &has_sample}, &extent, NULL) &&
            !has_sample && extent.damage.places == 0);
}

static bool is_at(int descriptor, const char *path)
{
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* False if another recorder has the file. On NFS a read-only descriptor gets only a shared lock. */
static bool lock_earlier(int descriptor, const char *path)
{
    bool is_free = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ||
                   (errno != EWOULDBLOCK &&
                    (flock(descriptor, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK));
    return is_free && is_at(descriptor, path);
}

static int create_locked(const char *path, int flags, GError **error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    if (descriptor < 0)
        failure_set(error, errno, "cannot create %s", path);
    else
        flock(descriptor, LOCK_EX); /* on a file system without locks, go on without one */
    return descriptor;
}

static int open_stream(const char *path, GError **error)
{
    int descriptor = g_str_equal(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
                                            : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0) {
        failure_set(error, errno, "cannot write to %s", path);
    } else if (isatty(descriptor)) {
        failure_set(error, 0, "will not write a recording to a terminal; name a file with -o");
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool cannot_keep(const char *path, GError **error)
{
    return fail_errno(error, "cannot keep the existing %s as %s.old", path, path);
}

static int create_beside(struct output_file *file, const char *old_path, GError **error)
{
    struct stat status;
    if (lstat(old_path, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        (void)cannot_keep(file->path, error);
        return -1;
    }
    int descriptor = temporary_file_create(file->path, 0600, &file->temporary_path);
    if (descriptor < 0) {
        failure_set(error, errno, "cannot create a file to replace %s", file->path);
        return -1;
    }
    flock(descriptor, LOCK_EX);
    privileges_keep_for_renaming(true);
    return descriptor;
}

static int open_replacement(struct output_file *file, GError **error)
{
    g_autofree char *old_path = g_strconcat(file->path, ".old", NULL);
    int earlier = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), descriptor = -1;
    if (earlier < 0)
        failure_set(error, errno, "cannot replace %s", file->path);
    else if (!lock_earlier(earlier, file->path))
        failure_set(error, 0, "another stopframe is still writing %s; choose another name with -o",
                    file->path);
    else if (access(old_path, F_OK) == 0 && has_no_samples(earlier, file->path) &&
             unlink(file->path) == 0)
        descriptor = create_locked(file->path, O_EXCL, error);
    else
        descriptor = create_beside(file, old_path, error);
    if (file->temporary_path)
        file->earlier = earlier;
    else if (earlier >= 0)
        close(earlier);
    return descriptor;
}

static int open_descriptor(struct output_file *file, const char *path, GError **error)
{
    struct stat status;
    if (g_str_equal(path, "-"))
        return open_stream(path, error);
    /* A link stays a link, and the recording goes where it points. */
    bool is_link = g_file_test(path, G_FILE_TEST_IS_SYMLINK);
    if (stat(path, &status) != 0) {
        int descriptor = create_locked(path, is_link ? 0 : O_EXCL, error);
        file->path = is_link ? realpath(path, NULL) : g_strdup(path);
        return descriptor;
    }
    if (is_link && is_standard_output(&status))
        return open_stream("-", error);
    if (!S_ISREG(status.st_mode))
        return open_stream(path, error);
    file->path = is_link ? realpath(path, NULL) : g_strdup(path);
    if (file->path)
        return open_replacement(file, error);
    failure_set(error, errno, "cannot follow the link %s", path);
    return -1;
}

bool output_file_open(struct output_file *file, const char *path, GError **error)
{
    *file = (struct output_file){0};
    file->descriptor = open_descriptor(file, path, error);
    if (file->descriptor < 0)
        g_clear_pointer(&file->path, g_free);
    return file->descriptor >= 0;
}

static void release_earlier(const struct output_file *file)
{
    close(file->earlier);
    privileges_keep_for_renaming(false);
}

static bool replace_earlier(struct output_file *file, GError **error)
{
    g_autofree char *old_path = g_strconcat(file->path, ".old", NULL);
    bool has_moved = rename(file->path, old_path) == 0;
    if (!has_moved && errno != ENOENT)
        return cannot_keep(file->path, error);
    if (!temporary_file_rename(&file->temporary_path, file->path)) {
        failure_set(error, errno, "cannot create %s", file->path);
        if (has_moved)
            rename(old_path, file->path);
        return false;
    }
    release_earlier(file);
    return true;
}

bool output_file_keep(struct output_file *file, GError **error)
{
    if (file->temporary_path && !replace_earlier(file, error))
        return false;
    g_clear_pointer(&file->path, g_free);
    return true;
}

void output_file_close(struct output_file *file, bool is_useless)
{
    if (file->temporary_path) {
        temporary_file_remove(&file->temporary_path);
        release_earlier(file);
    } else if (file->path && is_useless && is_at(file->descriptor, file->path)) {
        unlink(file->path);
    }
    close(file->descriptor);
    g_free(file->path);
}
