#include "sampler/recording/output_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool in_use(const char *path, GError **error)
{
    return fail(error, "another stopframe is still writing %s; choose another name with -o", path);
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
    else if (rename(path, old_path) != 0)
        kept = fail_errno(error, "cannot keep the existing %s as %s", path, old_path);
    close(descriptor);
    return kept;
}

static int create_locked(const char *path, GError **error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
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
    if (stat(path, &status) != 0)
        return create_locked(path, error);
    if (!S_ISREG(status.st_mode))
        return open_stream(path, error);
    return keep_as_old(path, error) ? create_locked(path, error) : -1;
}
