#include "sampler/recording/output_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording_format.h"
#include "standard_output.h"

static bool in_use(const char *path, GError **error)
{
    return fail(error, "another stopframe is still writing %s; choose another name with -o", path);
}

/* As is left when a command could not be launched. It must not displace an older recording. */
static bool holds_nothing(int descriptor)
{
    char start[RECORDING_HEADER_BYTES + 1];
    ssize_t length = read(descriptor, start, sizeof start);
    return length == RECORDING_HEADER_BYTES &&
           memcmp(start, RECORDING_MAGIC, RECORDING_MAGIC_BYTES) == 0;
}

/* The lock is held across the rename, so that of two recorders only one moves the file. */
static bool keep_as_old(const char *path, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_errno(error, "cannot replace %s", path);
    g_autofree char *old_path = g_strconcat(path, ".old", NULL);
    bool kept = true;
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        kept = in_use(path, error);
    else if (holds_nothing(descriptor))
        unlink(path);
    else if (rename(path, old_path) != 0)
        kept = fail_errno(error, "cannot keep the existing %s as %s", path, old_path);
    close(descriptor);
    return kept;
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

int output_file_open(const char *path, GError **error)
{
    struct stat status;
    if (g_str_equal(path, "-"))
        return open_stream(path, error);
    /* A link stays a link, and the recording goes where it points. */
    bool is_link = g_file_test(path, G_FILE_TEST_IS_SYMLINK);
    if (stat(path, &status) != 0)
        return create_locked(path, is_link ? 0 : O_EXCL, error);
    if (is_link && is_standard_output(&status))
        return open_stream("-", error);
    if (!S_ISREG(status.st_mode))
        return open_stream(path, error);
    g_autofree char *real_path = is_link ? realpath(path, NULL) : g_strdup(path);
    if (!real_path) {
        failure_set(error, errno, "cannot follow the link %s", path);
        return -1;
    }
    return keep_as_old(real_path, error) ? create_locked(real_path, O_EXCL, error) : -1;
}
