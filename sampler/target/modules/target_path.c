#include "sampler/target/modules/target_path.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIND_FLAGS (O_PATH | O_NOFOLLOW | O_CLOEXEC)

static int find_without_links(int root, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    int found = openat(root, ".", FIND_FLAGS);
    for (char **name = names; *name && found >= 0; name++) {
        int parent = found;
        found = g_str_equal(*name, "..") ? -1 : openat(parent, **name ? *name : ".", FIND_FLAGS);
        close(parent);
    }
    return found;
}

int target_path_find(const char *root, const char *path, struct stat *status)
{
    int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct open_how how = {.flags = FIND_FLAGS, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int found = (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
    /* openat2 came in Linux 5.6, and gives up if anything is renamed or mounted meanwhile. */
    if (found < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        found = find_without_links(directory, path);
    close(directory);
    if (found < 0 || (fstat(found, status) == 0 && S_ISREG(status->st_mode)))
        return found;
    close(found);
    return -1;
}

int target_path_find_for(pid_t tid, const char *path, struct stat *status)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", tid);
    return target_path_find(root, path, status);
}

char *target_path_reopening(int found)
{
    return g_strdup_printf("/proc/self/fd/%d", found);
}
