/* Asks the kernel what it would allow, with calls that have no effect on any target. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The name of a system call that sampling needs and this process cannot make, or NULL. Under a
 * seccomp filter, which may kill the caller, the calls are tried in a child. */
const char *probe_forbidden_call(bool filtered);

/* Whether the thread passes the permission check of ptrace, for this process or for a new child. */
bool probe_attach(pid_t tid);
bool probe_attach_from_child(pid_t tid);

/* 0 if this process can read its own kernel stack, and else the errno. Raise privileges first. */
int probe_kernel_stack(void);
