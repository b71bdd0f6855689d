/* Follows the cgroups of the recorded processes, and makes the records of their limits. Each cgroup
 * is read once per reading, however many processes it has. Times are of the recording's clock. */
#pragma once

#include <sys/types.h>

#include "lib/record/record.h"

struct cgroup_monitor;

/* procfs is "/proc" except in tests. A cpuset is a limit if it has fewer cores than the machine. */
struct cgroup_monitor *cgroup_monitor_create(const char *procfs, unsigned machine_cores,
                                             struct record_sink sink);
void cgroup_monitor_destroy(struct cgroup_monitor *monitor);

/* Call it after each RECORD_PROCESS. */
void cgroup_monitor_add(struct cgroup_monitor *monitor, uint64_t process, pid_t pid,
                        uint64_t now_us);
void cgroup_monitor_remove(struct cgroup_monitor *monitor, uint64_t process);

/* Records what has happened since the previous reading. If the clock has not moved, the counts
 * are dropped. So a reading at each end of a pause leaves the pause out. */
void cgroup_monitor_read(struct cgroup_monitor *monitor, uint64_t now_us);
