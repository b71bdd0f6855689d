/* Parsers for the text of files about control groups. They read nothing themselves. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup_mount {
    dev_t device;
    char *root; /* the cgroup at the mount point, as the reader's cgroup namespace names it */
    char *point;
};

/* A cgroup may use quota_us of CPU time in each period. */
struct cpu_quota {
    uint64_t quota_us;
    uint64_t period_us;
};

/* How much a cgroup has been throttled by its own quota so far. */
struct throttling {
    uint64_t periods;
    uint64_t throttled_periods;
    uint64_t throttled_us;
};

/* From /proc/PID/cgroup: the path in the v1 hierarchy that has the controller, or else in that of
 * v2, as `unified` tells. NULL if there is neither. Free it with g_free. */
char *parse_cgroup_path(const char *text, const char *controller, bool *unified);

/* From a line of mountinfo. False unless it mounts the v1 hierarchy with the controller, or for
 * NULL that of v2. After a success, free both texts with g_free. */
bool parse_cgroup_mount(const char *line, const char *controller, struct cgroup_mount *mount);

/* From "QUOTA PERIOD", as in cpu.max. False for no quota. */
bool parse_cpu_quota(const char *text, struct cpu_quota *quota);

/* From cpu.stat, of either version. */
struct throttling parse_throttling(const char *text);

/* How many cores a list such as "0-3,8" has. 0 for anything else. */
unsigned parse_core_count(const char *text);
