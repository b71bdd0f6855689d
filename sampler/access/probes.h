/* Asks the kernel what it would allow, with calls that have no effect on any target. */
#pragma once

#include "sampler/target/procfs/task.h"

enum probe_outcome {
    PROBE_PASSED,
    PROBE_FAILED,
    PROBE_KILLED,
};

/* Calls probe(tid) in a child, since a seccomp filter may kill the caller. */
enum probe_outcome probe_in_child(bool (*probe)(pid_t), pid_t tid);

/* The name of a system call that sampling needs and this process cannot make, or NULL. Under a
 * seccomp filter, which may kill the caller, the calls are tried in a child. */
const char *probe_forbidden_call(bool filtered);

/* Whether the thread passes the permission check of ptrace. */
bool probe_attach(pid_t tid);

/* Whether /proc shows this process, but has no such file for a thread. */
bool probe_lacks_task_file(const char *name);
