/* Implements the searches of control_group.h. */
#include <stdlib.h>
#include <sys/stat.h>

#include "sampler/target/cgroup/members.h"
#include "sampler/target/cgroup/names.h"
#include "sampler/target/cgroup/text.h"
#include "sampler/target/procfs/process.h"

#define USUAL_MOUNT_POINT "/sys/fs/cgroup"

struct hierarchy {
    char *controller; /* empty for v2 */
    struct cgroup_mount mount;
};

static void clear_hierarchy(void *element)
{
    struct hierarchy *hierarchy = element;
    g_free(hierarchy->controller);
    g_free(hierarchy->mount.root);
    g_free(hierarchy->mount.point);
}

/* Another mount may cover the hierarchy's. */
static bool is_group_folder(const struct hierarchy *hierarchy, const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_dev == hierarchy->mount.device;
}

static void add_mounts(GArray *hierarchies, char **mounts, const char *controller)
{
    for (; *mounts; mounts++) {
        struct hierarchy hierarchy;
        if (!parse_cgroup_mount(*mounts, *controller ? controller : NULL, &hierarchy.mount))
            continue;
        hierarchy.controller = g_strdup(controller);
        g_array_append_val(hierarchies, hierarchy);
    }
}

/* An element for each mount. Those in which systemd keeps every process come first. */
static GArray *list_hierarchies(void)
{
    static const char *const preferred[] = {"", "name=systemd", NULL};
    GArray *hierarchies = g_array_new(false, false, sizeof(struct hierarchy));
    g_array_set_clear_func(hierarchies, clear_hierarchy);
    g_autofree char *mount_text = procfs_read_path("/proc/self/mountinfo", NULL);
    g_autofree char *own_text = procfs_read_path("/proc/self/cgroup", NULL);
    g_auto(GStrv) mounts = g_strsplit(mount_text ?: "", "\n", 0);
    g_auto(GStrv) lines = g_strsplit(own_text ?: "", "\n", 0);
    for (const char *const *controller = preferred; *controller; controller++)
        add_mounts(hierarchies, mounts, *controller);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit_set(*line, ":,", 3);
        if (g_strv_length(fields) == 3 && !g_strv_contains(preferred, fields[1]))
            add_mounts(hierarchies, mounts, fields[1]);
    }
    return hierarchies;
}

static void destroy_group(void *element)
{
    struct control_group *group = element;
    g_free(group->path);
    g_free(group->controller);
    g_ptr_array_unref(group->folders);
    g_free(group);
}

/* The folder must be in the mount. Free it with g_free. */
static char *path_of(const struct hierarchy *hierarchy, const char *folder)
{
    return g_build_filename(hierarchy->mount.root,
                            cgroup_path_below(folder, hierarchy->mount.point), NULL);
}

static bool has_processes(const struct control_group *group)
{
    struct group_listing listing = control_group_list(group);
    bool has_any = listing.pids->len + listing.hidden > 0;
    g_array_unref(listing.pids);
    return has_any;
}

static gboolean has_path(const void *group, const void *path)
{
    return g_str_equal(((const struct control_group *)group)->path, path);
}

/* Of the hierarchies that have a path, the first in which it has processes is enough. */
static void add_group(GPtrArray *groups, const struct hierarchy *hierarchy, const char *folder)
{
    struct control_group *group = g_new(struct control_group, 1);
    *group = (struct control_group){path_of(hierarchy, folder), g_strdup(hierarchy->controller),
                                    g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(group->folders, g_strdup(folder));
    unsigned index;
    if (!g_ptr_array_find_with_equal_func(groups, group->path, has_path, &index)) {
        g_ptr_array_add(groups, group);
        return;
    }
    struct control_group *known = groups->pdata[index];
    bool is_settled = has_processes(known);
    if (!is_settled && has_processes(group)) {
        groups->pdata[index] = group;
        group = known;
    } else if (!is_settled) {
        g_ptr_array_add(known->folders, g_strdup(folder));
    }
    destroy_group(group);
}

static void find_folder(GPtrArray *groups, const struct hierarchy *hierarchy, const char *text)
{
    g_autofree char *folder = *text == '/' || *text == '.' ? realpath(text, NULL) : NULL;
    if (folder && cgroup_path_below(folder, hierarchy->mount.point) &&
        is_group_folder(hierarchy, folder))
        add_group(groups, hierarchy, folder);
}

/* Where v1 is mounted, /sys/fs/cgroup is no group itself, but people write paths as if it were. */
static void find_path(GPtrArray *groups, const struct hierarchy *hierarchy, const char *text)
{
    g_auto(GStrv) fields = g_strsplit(text, ":", 3);
    bool is_line = g_ascii_isdigit(*text) && g_strv_length(fields) == 3;
    g_auto(GStrv) controllers = g_strsplit(is_line ? fields[1] : "", ",", 0);
    if (is_line &&
        (*controllers ? !g_strv_contains((const char **)controllers, hierarchy->controller)
                      : *hierarchy->controller != '\0'))
        return;
    const char *path = is_line ? fields[2] : cgroup_path_below(text, USUAL_MOUNT_POINT) ?: text;
    const char *rest = cgroup_path_below(*path ? path : "/", hierarchy->mount.root);
    if (!rest || (*rest && *rest != '/'))
        return;
    g_autofree char *folder = g_build_filename(hierarchy->mount.point, rest, NULL);
    find_folder(groups, hierarchy, folder);
}

static gboolean includes_path(const void *element, const void *path)
{
    const char *rest = cgroup_path_below(path, ((const struct control_group *)element)->path);
    return rest && *rest;
}

/* A group below one that was found is part of that one, unless `nests` is set. */
static void find_matches(GPtrArray *groups, const struct hierarchy *hierarchy, const char *text,
                         bool (*matches)(const char *path, const char *text), bool nests)
{
    if (!is_group_folder(hierarchy, hierarchy->mount.point))
        return;
    g_autoptr(GPtrArray) folders = cgroup_list_folders(hierarchy->mount.point, &(int){0});
    for (unsigned index = 0; index < folders->len; index++) {
        g_autofree char *path = path_of(hierarchy, folders->pdata[index]);
        if (matches(path, text) &&
            (nests || !g_ptr_array_find_with_equal_func(groups, path, includes_path, NULL)))
            add_group(groups, hierarchy, folders->pdata[index]);
    }
}

static void find_name(GPtrArray *groups, const struct hierarchy *hierarchy, const char *text)
{
    if (*text != '/')
        find_matches(groups, hierarchy, text, cgroup_is_called, false);
}

static void find_similar(GPtrArray *groups, const struct hierarchy *hierarchy, const char *text)
{
    find_matches(groups, hierarchy, text, cgroup_is_called_like, true);
}

static void find_occupied(GPtrArray *groups, const struct hierarchy *hierarchy,
                          const char *text G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) folders = cgroup_list_folders(hierarchy->mount.point, &(int){0});
    for (unsigned index = 1; index < folders->len; index++) {
        g_autofree char *list = g_build_filename(folders->pdata[index], "cgroup.procs", NULL);
        g_autofree char *pids = procfs_read_path(list, NULL);
        if (pids && *pids)
            add_group(groups, hierarchy, folders->pdata[index]);
    }
}

static int compare_paths(const void *first, const void *second)
{
    const struct control_group *const *one = first, *const *other = second;
    return strcmp((*one)->path, (*other)->path);
}

typedef void finder(GPtrArray *groups, const struct hierarchy *hierarchy, const char *text);

/* Tries each way on all hierarchies, until one way has found something. */
static GPtrArray *search(const GArray *hierarchies, const char *typed, finder *const *ways)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(destroy_group);
    g_autofree char *text = g_strdup(typed);
    for (size_t end = strlen(text); end > 1 && text[end - 1] == '/' && text[end - 2] != ':'; end--)
        text[end - 1] = '\0';
    for (; *ways && groups->len == 0; ways++)
        for (unsigned index = 0; index < hierarchies->len; index++)
            (*ways)(groups, &g_array_index(hierarchies, struct hierarchy, index), text);
    g_ptr_array_sort(groups, compare_paths);
    return groups;
}

GPtrArray *control_group_search(const char *text)
{
    static finder *const ways[] = {find_folder, find_path, find_name, NULL};
    g_autoptr(GArray) hierarchies = list_hierarchies();
    return search(hierarchies, text, ways);
}

GPtrArray *control_group_suggest(const char *text)
{
    static finder *const ways[] = {find_similar, find_occupied, NULL};
    g_autoptr(GArray) hierarchies = list_hierarchies();
    return hierarchies->len > 0 ? search(hierarchies, text, ways) : NULL;
}
