#include "process_search.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "sampler/target/procfs/process.h"

static bool base_name_is(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return g_str_equal(slash ? slash + 1 : path, name);
}

static char *executable_path(pid_t tid)
{
    char *path = procfs_read_link(tid, "exe") ?: g_strdup("");
    if (g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path;
}

/* Returns a live thread of the process if it matches, or 0. */
static pid_t match(pid_t pid, const char *name, const char *own_executable)
{
    struct task_stat stat;
    if (pid == getpid() || !procfs_stat(pid, &stat))
        return 0;
    pid_t tid = stat.state == 'Z' ? procfs_live_thread(pid) : pid;
    g_autofree char *executable = executable_path(tid);
    g_autofree char *first_argument = procfs_read(tid, "cmdline", NULL);
    if (!first_argument || g_str_equal(executable, own_executable))
        return 0;
    bool matches = g_str_equal(stat.name, name) || base_name_is(executable, name) ||
                   base_name_is(first_argument, name);
    return matches ? tid : 0;
}

static void clear_match(void *element)
{
    g_free(((struct process_match *)element)->command);
}

GArray *process_search(const char *name)
{
    GArray *matches = g_array_new(false, false, sizeof(struct process_match));
    g_array_set_clear_func(matches, clear_match);
    privileges_raise();
    g_autofree char *own_executable = executable_path(getpid());
    g_autoptr(GDir) directory = g_dir_open("/proc", 0, NULL);
    for (const char *entry; directory && (entry = g_dir_read_name(directory));) {
        pid_t pid = atoi(entry);
        pid_t tid = pid > 0 ? match(pid, name, own_executable) : 0;
        if (tid)
            g_array_append_vals(matches, &(struct process_match){pid, procfs_command_line(tid)}, 1);
    }
    privileges_lower();
    return matches;
}
