/* Reads the CPU limits of a process's control groups, in cgroup v1 and v2. */
#pragma once

#include "sampler/target/cgroup/text.h"

/* The tightest CPU quota over the process's cgroup and its ancestors, in cores. 0 if there is none,
 * or none can be read. It reads several files, so do not call it at every tick. */
double cgroup_quota_cores(pid_t pid);

/* A cgroup in one hierarchy, with the ancestors that its mount shows. */
struct cgroup;

/* Finds the process's cgroup for a controller among our own mounts, or else among the process's,
 * which are usable only while it lives. NULL if no mount shows it. procfs is "/proc" except in
 * tests. */
struct cgroup *cgroup_find(const char *procfs, pid_t pid, const char *controller);

/* The text of PROCFS/PID/NAME, which is empty if it cannot be read. Free it with g_free. */
char *cgroup_read_procfs(const char *procfs, pid_t pid, const char *name);

/* Accepts NULL. */
void cgroup_destroy(struct cgroup *cgroup);

/* False once it has been removed, or its mount is out of reach. */
bool cgroup_is_there(const struct cgroup *cgroup);

/* Level 0 is the cgroup itself, and 1 its parent. */
unsigned cgroup_levels(const struct cgroup *cgroup);

/* As /proc/PID/cgroup would give it. Free it with g_free. */
char *cgroup_path(const struct cgroup *cgroup, unsigned level);

/* False if that level has no quota of its own. */
bool cgroup_read_quota(const struct cgroup *cgroup, unsigned level, struct cpu_quota *quota);
bool cgroup_read_throttling(const struct cgroup *cgroup, unsigned level,
                            struct throttling *throttling);

/* As cgroup_quota_cores. */
double cgroup_tightest_quota(const struct cgroup *cgroup);

/* How many cores its cpuset has; 0 if that is not known. */
unsigned cgroup_read_cpuset(const struct cgroup *cgroup);
