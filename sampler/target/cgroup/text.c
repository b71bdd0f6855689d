#include "sampler/target/cgroup/text.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* Fields of mountinfo: from the start of a line, and from the separator. */
enum {
    MOUNT_DEVICE = 2,
    MOUNT_ROOT = 3,
    MOUNT_POINT = 4,
    MOUNT_TYPE = 0,
    MOUNT_OPTIONS = 2,
};

enum {
    MAX_CORES = 1 << 20
};

/* The kernel's own limit. */
#define MAX_QUOTA_US (UINT64_C(1) << 44)

static bool list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, ",", 0);
    return g_strv_contains((const char *const *)words, word);
}

char *parse_cgroup_path(const char *text, const char *controller, bool *unified)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    char *path = NULL;
    *unified = true;
    for (char **line = lines; *line && *unified; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3 || fields[2][0] != '/' ||
            (*fields[1] && !list_has(fields[1], controller)))
            continue;
        *unified = !*fields[1];
        g_free(path);
        path = g_strdup(fields[2]);
    }
    return path;
}

bool parse_cgroup_mount(const char *line, const char *controller, struct cgroup_mount *mount)
{
    const char *separator = strstr(line, " - cgroup");
    if (!separator)
        return false;
    g_auto(GStrv) front = g_strsplit(line, " ", 0);
    g_auto(GStrv) back = g_strsplit(separator + strlen(" - "), " ", 0);
    if (g_strv_length(front) <= MOUNT_POINT || g_strv_length(back) <= MOUNT_OPTIONS ||
        !g_str_equal(back[MOUNT_TYPE], controller ? "cgroup" : "cgroup2") ||
        (controller && !list_has(back[MOUNT_OPTIONS], controller)))
        return false;
    char *rest;
    unsigned major = strtoul(front[MOUNT_DEVICE], &rest, 10);
    if (*rest != ':' || front[MOUNT_ROOT][0] != '/' || front[MOUNT_POINT][0] != '/')
        return false;
    /* The kernel writes spaces and backslashes in these paths as octal escapes. */
    *mount =
        (struct cgroup_mount){makedev(major, strtoul(rest + 1, NULL, 10)),
                              g_strcompress(front[MOUNT_ROOT]), g_strcompress(front[MOUNT_POINT])};
    return true;
}

bool parse_cpu_quota(const char *text, struct cpu_quota *quota)
{
    char *rest;
    quota->quota_us = strtoull(text, &rest, 10);
    quota->period_us = strtoull(rest, NULL, 10);
    return quota->quota_us > 0 && quota->quota_us <= MAX_QUOTA_US && quota->period_us > 0 &&
           quota->period_us <= MAX_QUOTA_US;
}

static uint64_t keyed_number(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

struct throttling parse_throttling(const char *text)
{
    return (struct throttling){
        keyed_number(text, "nr_periods "),
        keyed_number(text, "nr_throttled "),
        keyed_number(text, "\nthrottled_usec ") ?: keyed_number(text, "\nthrottled_time ") / 1000,
    };
}

unsigned parse_core_count(const char *text)
{
    uint64_t count = 0;
    for (char *rest; g_ascii_isdigit(*text); text = rest + (*rest == ',')) {
        uint64_t first = strtoull(text, &rest, 10);
        uint64_t last = *rest == '-' ? strtoull(rest + 1, &rest, 10) : first;
        count += last - first + 1;
        if (last < first || last >= MAX_CORES || count > MAX_CORES)
            return 0;
    }
    return count;
}
