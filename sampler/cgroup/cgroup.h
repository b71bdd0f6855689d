/* What a process's control groups allow it of the CPUs, in cgroup v1 and v2. */
#pragma once

#include <sys/types.h>

/* The tightest CPU quota over the process's cgroup and its ancestors, in cores. 0 if there is none,
 * or none can be read. It reads several files, so do not call it at every tick. */
double cgroup_quota_cores(pid_t pid);
