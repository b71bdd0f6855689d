#include "lib/base/temporary_file.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static const char *volatile last_path;

int temporary_file_create(const char *path, int mode, char **temporary_path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_build_filename(folder, ".stopframe-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(name, O_WRONLY | O_CLOEXEC, mode);
    if (descriptor >= 0)
        last_path = *temporary_path = g_steal_pointer(&name);
    return descriptor;
}

static void forget(char **temporary_path)
{
    if (last_path == *temporary_path)
        last_path = NULL;
    g_clear_pointer(temporary_path, g_free);
}

bool temporary_file_rename(char **temporary_path, const char *path)
{
    if (rename(*temporary_path, path) != 0)
        return false;
    forget(temporary_path);
    return true;
}

void temporary_file_remove(char **temporary_path)
{
    if (*temporary_path)
        unlink(*temporary_path);
    forget(temporary_path);
}

void temporary_file_remove_last(void)
{
    if (last_path)
        unlink(last_path);
}
