/* Finds a control group by what a user calls it, and lists its processes, in cgroup v1 and v2.
 *
 * Part of sampler/target/cgroup/. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* A group and all below it. It is known by its path, so it may be removed and made again. */
struct control_group {
    char *path;         /* as /proc/PID/cgroup gives it */
    char *controller;   /* one of the hierarchy of the first folder; empty for v2 */
    GPtrArray *folders; /* one, unless several hierarchies have the group and it is empty in all */
};

/* The groups that a text stands for: a folder, a path or a line of /proc/PID/cgroup, the last names
 * of a path, a systemd unit, or the start of a container's id. Groups with the same path in several
 * hierarchies count as one. The array owns them. */
GPtrArray *control_group_search(const char *text);

/* For a text that stands for none: the groups with a similar name, or else all that have processes
 * of their own. NULL if no hierarchy is mounted. */
GPtrArray *control_group_suggest(const char *text);

struct group_listing {
    GArray *pids;    /* of pid_t, in ascending order */
    unsigned hidden; /* processes that have no id in our PID namespace */
    int failure;     /* an errno, if the list may lack some; a group that is gone is just empty */
};

/* A process is listed if any of its threads is in the group. The caller frees the array. */
struct group_listing control_group_list(const struct control_group *group);

/* The same without kernel threads and stopframe's own processes. Those that /proc does not show
 * count as hidden. */
struct group_listing control_group_list_programs(const struct control_group *group);
