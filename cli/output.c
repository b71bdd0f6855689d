#include "cli/output.h"

#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/standard_output.h"
#include "lib/base/temporary_file.h"
#include "lib/record/reader/reader.h"

enum {
    DEFAULT_COLUMNS = 80
};

static bool cannot_write(const struct output *output, GError **error)
{
    return fail_errno(error, "cannot write %s", output->title);
}

/* existing is NULL for a new file. A symbolic link to a file is kept, and that file replaced. */
static int open_temporary(struct output *output, const char *path, const struct stat *existing)
{
    if (existing && access(path, W_OK) != 0)
        return -1;
    output->path = existing ? realpath(path, NULL) : g_strdup(path);
    if (!output->path)
        return -1;
    int descriptor =
        temporary_file_create(output->path, existing ? 0600 : 0666, &output->temporary_path);
    if (existing && descriptor >= 0)
        fchmod(descriptor, existing->st_mode & ACCESSPERMS);
    return descriptor;
}

static int open_descriptor(struct output *output, const char *path)
{
    struct stat status;
    bool standard = g_str_equal(path, "-");
    if (!standard && stat(path, &status) != 0)
        return errno == ENOENT && *path ? open_temporary(output, path, NULL) : -1;
    if (standard || is_standard_output(&status))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    if (S_ISREG(status.st_mode))
        return open_temporary(output, path, &status);
    return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
}

static void release(struct output *output)
{
    g_clear_pointer(&output->stream, fclose);
    temporary_file_remove(&output->temporary_path);
    g_clear_pointer(&output->path, g_free);
}

bool output_open(struct output *output, const char *path, GError **error)
{
    bool standard = g_str_equal(path, "-");
    *output = (struct output){.title = standard ? "standard output" : path};
    if (recording_is_at(standard ? "/proc/self/fd/1" : path))
        return fail(error, "will not write over %s, which is a recording", output->title);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file sizes is an error to clean up after */
    int descriptor = open_descriptor(output, path);
    if (descriptor >= 0)
        output->stream = fdopen(descriptor, "w");
    if (output->stream)
        return true;
    (void)cannot_write(output, error);
    if (descriptor >= 0)
        close(descriptor);
    release(output);
    return false;
}

static bool finish(struct output *output)
{
    if (ferror(output->stream) || fflush(output->stream) != 0)
        return false;
    if (output->path && fsync(fileno(output->stream)) != 0 && errno != EINVAL)
        return false;
    if (fclose(g_steal_pointer(&output->stream)) != 0)
        return false;
    return !output->path || temporary_file_rename(&output->temporary_path, output->path);
}

bool output_close(struct output *output, bool written, GError **error)
{
    bool succeeded = written && (finish(output) || cannot_write(output, error));
    release(output);
    return succeeded;
}

static bool locale_is_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
    if (!locale)
        return false;
    bool is_utf8 = g_str_equal(nl_langinfo_l(CODESET, locale), "UTF-8");
    freelocale(locale);
    return is_utf8;
}

static unsigned terminal_columns(int descriptor)
{
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        return size.ws_col;
    guint64 columns;
    return g_ascii_string_to_unsigned(g_getenv("COLUMNS") ?: "", 10, 1, G_MAXUINT16, &columns, NULL)
               ? columns
               : DEFAULT_COLUMNS;
}

struct text_style output_style(const struct output *output)
{
    int descriptor = fileno(output->stream);
    struct text_style style = {.unicode = locale_is_utf8()};
    if (isatty(descriptor)) {
        style.columns = terminal_columns(descriptor);
        style.colour = !*(g_getenv("NO_COLOR") ?: "") && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    }
    return style;
}
