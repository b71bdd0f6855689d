/* The capabilities of this process. The user's own are those that any program of that user would
 * have: all of root's, or the ambient set. File capabilities come from the executable file, and are
 * used only to read targets. docs/privileges.md has the table of which process keeps what.
 *
 * Capabilities belong to a thread, so set the limit before starting any. Once privileges_init has
 * succeeded, a failure to drop or lower a file capability aborts the process. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#include "lib/base/failure.h"

#define CAPABILITY_BIT(capability) (UINT64_C(1) << (capability))

/* Either of these lets a process read any file. */
#define CAPABILITIES_TO_READ                                                                       \
    (CAPABILITY_BIT(CAP_DAC_READ_SEARCH) | CAPABILITY_BIT(CAP_DAC_OVERRIDE))

/* For /proc/TID/stack. If it is a file capability, privileges_raise leaves it out, and only
 * privileges_open_kernel_stack uses it. */
#define CAPABILITY_FOR_KERNEL_STACKS CAPABILITY_BIT(CAP_SYS_ADMIN)

enum privilege_role {
    ROLE_REPORTER,          /* reads and writes files for the user, and never samples */
    ROLE_UNWINDER,          /* reads a target's memory and modules; its output is already open */
    ROLE_ROTATING_UNWINDER, /* also goes on creating files for the user */
    ROLE_ATTACHING_TRACER,  /* stops threads and reads their procfs files */
    ROLE_LAUNCHING_TRACER,  /* also ends the command that it launched */
    ROLE_UNPRIVILEGED,      /* needs nothing */
};

/* Call it first. Lowers the file capabilities, and refuses to run set-uid or set-gid. */
bool privileges_init(GError **error);

/* Permanently drops what the role does not need, and the inheritable and ambient sets. A command
 * launched after this could not inherit them. */
void privileges_limit(enum privilege_role role);

/* The same, and keeps these too. */
void privileges_limit_keeping(enum privilege_role role, uint64_t capabilities);

/* While this is on, ROLE_UNWINDER also keeps the user's own capabilities for renaming a file.
 * Turning it off drops them. */
void privileges_keep_for_renaming(bool on);

/* Drops them in the calling thread alone. */
void privileges_drop_for_renaming(void);

/* Makes the file capabilities effective in the calling thread, and lowers them again. Pairs
 * nest. In between, open no path that the user chose. */
void privileges_raise(void);
void privileges_lower(void);

/* As openat, for reading. The kernel checks CAP_SYS_ADMIN at each read of a stack file, against the
 * one who opened it. Any thread may call this, with privileges raised. It does not allocate. */
int privileges_open_kernel_stack(int directory, const char *path);

/* For a forked child that is about to exec. Drops the file capabilities, and puts back the
 * variables that the C library took out of the environment because of them. */
void privileges_prepare_exec(void);

/* After that, leaves only what the user's id gives: all to root, and nothing to anyone else. So
 * ambient capabilities, as a service manager grants them to stopframe, are not passed on. */
void privileges_drop_granted(void);

/* The capabilities that are in effect while raised, and those of them that are from the file. */
uint64_t privileges_held(void);
uint64_t privileges_from_file(void);

/* Such as "CAP_KILL, CAP_SYS_PTRACE", with a count in place of a long tail. Free it with g_free. */
char *privileges_name(uint64_t capabilities);
