#include "sampler/target/cgroup/cgroup.h"

#include <stdlib.h>
#include <unistd.h>

#include "lib/record/record.h"
#include "sampler/target/modules/target_path.h"
#include "sampler/target/procfs/process.h"

enum {
    MAX_SEARCHED_FOLDERS = 4096
};

struct cgroup {
    char *root; /* the folder that stands for "/" in the mount's namespace */
    struct cgroup_mount mount;
    char **names; /* of the folders from the mount point down to the cgroup */
    bool unified;
};

void cgroup_destroy(struct cgroup *cgroup)
{
    if (!cgroup)
        return;
    g_free(cgroup->root);
    g_free(cgroup->mount.root);
    g_free(cgroup->mount.point);
    g_strfreev(cgroup->names);
    g_free(cgroup);
}

unsigned cgroup_levels(const struct cgroup *cgroup)
{
    return MIN(g_strv_length(cgroup->names) + 1, RECORD_MAX_CGROUP_LEVELS);
}

static char *path_under(const struct cgroup *cgroup, const char *top, unsigned level)
{
    GString *path = g_string_new(top);
    for (unsigned index = 0, end = g_strv_length(cgroup->names) - level; index < end; index++)
        g_string_append_printf(path, "%s%s", g_str_equal(path->str, "/") ? "" : "/",
                               cgroup->names[index]);
    return g_string_free(path, false);
}

char *cgroup_path(const struct cgroup *cgroup, unsigned level)
{
    return path_under(cgroup, cgroup->mount.root, level);
}

/* A target can mount anything in its own namespace, so a file must be on the cgroup's device. */
static int find_file(const struct cgroup *cgroup, unsigned level, const char *name)
{
    g_autofree char *folder = path_under(cgroup, cgroup->mount.point, level);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    int found = target_path_find(cgroup->root, path, &status);
    if (found < 0 || status.st_dev == cgroup->mount.device)
        return found;
    close(found);
    return -1;
}

char *cgroup_read_procfs(const char *procfs, pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/%d/%s", procfs, pid, name);
    return procfs_read_path(path, NULL) ?: g_strdup("");
}

static char *read_file(const struct cgroup *cgroup, unsigned level, const char *name)
{
    int found = find_file(cgroup, level, name);
    if (found < 0)
        return NULL;
    g_autofree char *path = target_path_reopening(found);
    char *text = procfs_read_path(path, NULL);
    close(found);
    return text;
}

bool cgroup_is_there(const struct cgroup *cgroup)
{
    int found = find_file(cgroup, 0, "cgroup.procs");
    return found >= 0 && close(found) == 0;
}

static char **split_path(const char *path)
{
    return g_strsplit(path + 1, "/", 0);
}

static bool lists_process(const struct cgroup *cgroup, pid_t pid)
{
    g_autofree char *text = read_file(cgroup, 0, cgroup->unified ? "cgroup.threads" : "tasks");
    pid_t listed = 0;
    for (char *rest = text, *before = NULL; rest != before && listed != pid;)
        listed = (pid_t)strtol(before = rest, &rest, 10);
    return listed == pid;
}

/* Adds the subfolders of folder. All paths are relative to the mount point. */
static void add_subfolders(const struct cgroup *cgroup, const char *folder, GPtrArray *paths)
{
    g_autofree char *path = g_build_filename(cgroup->root, cgroup->mount.point, folder, NULL);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name;
         directory && paths->len < MAX_SEARCHED_FOLDERS && (name = g_dir_read_name(directory));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        if (g_file_test(inner, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(paths, g_strconcat(folder, "/", name, NULL));
    }
}

/* A mount from outside our cgroup namespace has a root such as "/../..", which hides the names of
 * the first `unnamed` folders below it. So this tries them all, to find the one that lists the
 * process. */
static bool search_down(struct cgroup *cgroup, unsigned unnamed, char **rest, pid_t pid)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(""));
    unsigned first = 0;
    for (unsigned level = 0; level < unnamed; level++)
        for (unsigned end = paths->len; first < end; first++)
            add_subfolders(cgroup, paths->pdata[first], paths);
    g_autofree char *tail = g_strjoinv("/", rest);
    for (; first < paths->len; first++) {
        g_autofree char *path = g_build_filename(paths->pdata[first], tail, NULL);
        g_strfreev(cgroup->names);
        cgroup->names = split_path(path);
        if (lists_process(cgroup, pid))
            return true;
    }
    return false;
}

/* Sets cgroup->names. False if the path is not visible in the mount. */
static bool locate_in_mount(struct cgroup *cgroup, const char *path, pid_t pid, bool may_search)
{
    g_auto(GStrv) top = split_path(cgroup->mount.root);
    g_auto(GStrv) names = split_path(path);
    unsigned shared = 0, unnamed = 0;
    while (top[shared] && names[shared] && g_str_equal(top[shared], names[shared]))
        shared++;
    while (g_strcmp0(top[shared + unnamed], "..") == 0)
        unnamed++;
    if (top[shared + unnamed] || g_strv_contains((const char *const *)names + shared, ".."))
        return false;
    if (unnamed > 0)
        return may_search && search_down(cgroup, unnamed, names + shared, pid);
    cgroup->names = g_strdupv(names + shared);
    return cgroup_is_there(cgroup);
}

/* Prefers the mount that shows the most ancestors. folder is /proc/PID or /proc/self, and
 * controller is NULL in v2. */
static struct cgroup *find_in_mounts(const char *folder, pid_t pid, const char *path,
                                     const char *controller, bool may_search)
{
    g_autofree char *list = g_build_filename(folder, "mountinfo", NULL);
    g_autofree char *text = procfs_read_path(list, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);
    struct cgroup *best = NULL;
    for (char **line = lines; *line; line++) {
        struct cgroup_mount mount;
        if (!parse_cgroup_mount(*line, controller, &mount))
            continue;
        struct cgroup *cgroup = g_new(struct cgroup, 1);
        *cgroup =
            (struct cgroup){g_build_filename(folder, "root", NULL), mount, .unified = !controller};
        bool is_better = locate_in_mount(cgroup, path, pid, may_search) &&
                         (!best || cgroup_levels(cgroup) > cgroup_levels(best));
        cgroup_destroy(is_better ? best : cgroup);
        best = is_better ? cgroup : best;
    }
    return best;
}

struct cgroup *cgroup_find(const char *procfs, pid_t pid, const char *controller)
{
    g_autofree char *ours = g_build_filename(procfs, "self", NULL);
    g_autofree char *theirs = g_strdup_printf("%s/%d", procfs, pid);
    g_autofree char *text = cgroup_read_procfs(procfs, pid, "cgroup");
    bool unified;
    g_autofree char *path = parse_cgroup_path(text, controller, &unified);
    if (!path)
        return NULL;
    controller = unified ? NULL : controller;
    return find_in_mounts(ours, pid, path, controller, true)
               ?: find_in_mounts(theirs, pid, path, controller, false);
}

bool cgroup_read_quota(const struct cgroup *cgroup, unsigned level, struct cpu_quota *quota)
{
    g_autofree char *text =
        read_file(cgroup, level, cgroup->unified ? "cpu.max" : "cpu.cfs_quota_us");
    if (!text || !g_ascii_isdigit(*text))
        return false;
    g_autofree char *period =
        cgroup->unified ? NULL : read_file(cgroup, level, "cpu.cfs_period_us");
    g_autofree char *both = g_strconcat(text, " ", period, NULL);
    return parse_cpu_quota(both, quota);
}

bool cgroup_read_throttling(const struct cgroup *cgroup, unsigned level,
                            struct throttling *throttling)
{
    g_autofree char *text = read_file(cgroup, level, "cpu.stat");
    *throttling = parse_throttling(text ?: "");
    return text != NULL;
}

double cgroup_tightest_quota(const struct cgroup *cgroup)
{
    double tightest = 0;
    for (unsigned level = 0; level < cgroup_levels(cgroup); level++) {
        struct cpu_quota quota;
        if (!cgroup_read_quota(cgroup, level, &quota))
            continue;
        double cores = (double)quota.quota_us / (double)quota.period_us;
        tightest = tightest > 0 ? MIN(tightest, cores) : cores;
    }
    return tightest;
}

double cgroup_quota_cores(pid_t pid)
{
    struct cgroup *cgroup = cgroup_find("/proc", pid, "cpu");
    double cores = cgroup ? cgroup_tightest_quota(cgroup) : 0;
    cgroup_destroy(cgroup);
    return cores;
}

/* In v2 a cgroup has the file only where its parent enables the controller. A v1 mount with the
 * option noprefix has shorter names. */
unsigned cgroup_read_cpuset(const struct cgroup *cgroup)
{
    g_autofree char *text = NULL;
    if (!cgroup->unified)
        text =
            read_file(cgroup, 0, "cpuset.effective_cpus") ?: read_file(cgroup, 0, "effective_cpus");
    for (unsigned level = 0; cgroup->unified && !text && level < cgroup_levels(cgroup); level++)
        text = read_file(cgroup, level, "cpuset.cpus.effective");
    return text ? parse_core_count(text) : 0;
}
