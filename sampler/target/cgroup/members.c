#include "sampler/target/cgroup/members.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/compare.h"
#include "lib/base/privileges.h"
#include "sampler/target/cgroup/text.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/procfs/program.h"

enum {
    LINKS_WITHOUT_SUBFOLDERS = 2,
    LINE_BYTES = 32,
};

const char *cgroup_path_below(const char *path, const char *top)
{
    if (g_str_equal(top, "/"))
        return g_str_equal(path, "/") ? "" : path;
    const char *rest = g_str_has_prefix(path, top) ? path + strlen(top) : NULL;
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

/* A group may be removed at any moment, and one below the top may be closed to us. */
static void note_failure(int *failure, int code, bool is_top)
{
    if (code && code != ENOENT && code != ENODEV && (is_top || code != EACCES))
        *failure = code;
}

/* A folder has dozens of files, so its count of links is asked first. */
static int add_subfolders(GPtrArray *folders, const char *folder)
{
    struct stat status;
    if (stat(folder, &status) == 0 && status.st_nlink == LINKS_WITHOUT_SUBFOLDERS)
        return 0;
    DIR *directory = opendir(folder);
    if (!directory)
        return errno;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") &&
            !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(folders, g_build_filename(folder, entry->d_name, NULL));
    closedir(directory);
    return 0;
}

GPtrArray *cgroup_list_folders(const char *top, int *failure)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(top));
    for (unsigned index = 0; index < folders->len; index++)
        note_failure(failure, add_subfolders(folders, folders->pdata[index]), index == 0);
    return folders;
}

/* Returns an errno, or 0. In v2 a task of another PID namespace is listed as 0, and v1 omits it. */
static int read_ids(struct group_listing *listing, const char *folder, bool of_threads)
{
    g_autofree char *path =
        g_build_filename(folder, of_threads ? "cgroup.threads" : "cgroup.procs", NULL);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);) {
        pid_t id = atoi(line);
        pid_t pid = of_threads && id ? (pid_t)procfs_status_number(id, "Tgid") : id;
        listing->hidden += pid == 0;
        if (pid > 0)
            g_array_append_val(listing->pids, pid);
    }
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    return failure;
}

/* A threaded group has no list of processes. They are in that of its nearest ancestor that is not
 * threaded, so its threads are needed only if that ancestor is not read. */
static void list_tree(struct group_listing *listing, const char *top)
{
    g_autoptr(GPtrArray) folders = cgroup_list_folders(top, &listing->failure);
    bool is_threaded = false;
    for (unsigned index = 0; index < folders->len; index++) {
        int code = read_ids(listing, folders->pdata[index], false);
        is_threaded |= code == EOPNOTSUPP && index == 0;
        if (code == EOPNOTSUPP)
            code = is_threaded ? read_ids(listing, folders->pdata[index], true) : 0;
        note_failure(&listing->failure, code, index == 0);
    }
}

static int compare_pids(const void *one, const void *other)
{
    return COMPARE(*(const pid_t *)one, *(const pid_t *)other);
}

struct group_listing control_group_list(const struct control_group *group)
{
    struct group_listing listing = {.pids = g_array_new(false, false, sizeof(pid_t))};
    for (unsigned index = 0; index < group->folders->len; index++)
        list_tree(&listing, group->folders->pdata[index]);
    g_array_sort(listing.pids, compare_pids);
    pid_t *pids = (pid_t *)listing.pids->data;
    unsigned kept = 0;
    for (unsigned index = 0; index < listing.pids->len; index++)
        if (kept == 0 || pids[index] != pids[kept - 1])
            pids[kept++] = pids[index];
    g_array_set_size(listing.pids, kept);
    return listing;
}

bool group_listing_has(const struct group_listing *listing, pid_t pid)
{
    return g_array_binary_search(listing->pids, &pid, compare_pids, NULL);
}

/* In a cgroup namespace, the path of a group outside it begins with "/..". */
static bool main_thread_is_in(const struct control_group *group, pid_t pid)
{
    bool unified;
    g_autofree char *text = procfs_read(pid, "cgroup", NULL);
    g_autofree char *path = parse_cgroup_path(text ?: "", group->controller, &unified);
    const char *rest = path ? cgroup_path_below(path, group->path) : NULL;
    return rest && !cgroup_path_below(rest, "/..");
}

bool control_group_has(const struct control_group *group, pid_t pid)
{
    if (main_thread_is_in(group, pid))
        return true;
    struct group_listing listing = control_group_list(group);
    bool is_listed = group_listing_has(&listing, pid);
    g_array_unref(listing.pids);
    return is_listed;
}

enum member_kind cgroup_member_kind(pid_t pid, struct task_stat *stat)
{
    /* Without a free descriptor, we cannot see ourselves either. */
    if (!procfs_stat(pid, stat))
        return sched_getscheduler(pid) >= 0 && procfs_stat(getpid(), stat) ? MEMBER_HIDDEN
                                                                           : MEMBER_EXITING;
    if (stat->kernel_thread)
        return MEMBER_KERNEL_THREAD;
    pid_t tid = stat->exiting ? procfs_live_thread(pid) : pid;
    if (!tid || (stat->exiting && tid == pid))
        return MEMBER_EXITING;
    g_autofree char *own = procfs_executable(getpid()), *executable = procfs_executable(tid);
    return *own && g_str_equal(executable, own) ? MEMBER_STOPFRAME : MEMBER_PROGRAM;
}

struct group_listing control_group_list_programs(const struct control_group *group)
{
    privileges_raise();
    struct group_listing listing = control_group_list(group);
    pid_t *pids = (pid_t *)listing.pids->data;
    unsigned kept = 0;
    for (unsigned index = 0; index < listing.pids->len; index++) {
        struct task_stat stat;
        enum member_kind kind = cgroup_member_kind(pids[index], &stat);
        listing.hidden += kind == MEMBER_HIDDEN;
        if (kind == MEMBER_PROGRAM)
            pids[kept++] = pids[index];
    }
    g_array_set_size(listing.pids, kept);
    privileges_lower();
    return listing;
}
