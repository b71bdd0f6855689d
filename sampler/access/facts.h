/* Gathers the facts that decide whether a process can be sampled, without stopping or seizing it.
 * Raise privileges before asking about a target. */
#pragma once

#include <sys/types.h>

#include "lib/base/privileges.h"
#include "sampler/target/procfs/text.h"

/* A thread that is exiting or in exec gives inconsistent answers, so some questions are
 * repeated. */
enum {
    FACTS_MAX_TRIES = 5,
    FACTS_RETRY_US = 2000,
};

enum yama_scope {
    YAMA_ABSENT = -1,
    YAMA_CLASSIC,
    YAMA_DESCENDANTS,
    YAMA_ADMINISTRATORS,
    YAMA_NOBODY,
};

/* About this process and its machine. */
struct own_facts {
    pid_t pid;
    uid_t uid;
    gid_t gid;
    uint64_t capabilities;
    bool ptrace_is_unobtainable; /* CAP_SYS_PTRACE is outside the bounding set */
    bool procfs_is_foreign;      /* /proc is missing, or shows another PID namespace */
    enum yama_scope yama_scope;
    bool filtered;              /* by seccomp */
    const char *forbidden_call; /* a system call that sampling needs and cannot make, or NULL */
};

static inline bool can_trace_any(const struct own_facts *own)
{
    return own->capabilities & CAPABILITY_BIT(CAP_SYS_PTRACE);
}

enum target_state {
    TARGET_LIVE,
    TARGET_ABSENT,
    TARGET_HIDDEN, /* it exists, but not in /proc */
    TARGET_EXITED,
    TARGET_KERNEL_THREAD,
};

enum {
    ID_KINDS = 3 /* real, effective and saved */
};

struct target_facts {
    pid_t pid;
    enum target_state state;
    char name[TASK_NAME_BYTES];
    pid_t parent_pid;

    /* The rest is known only of a live one. First what the kernel answered when asked: */
    bool may_inspect;             /* the check for reading, which leaves out Yama */
    bool may_attach;              /* the check that ptrace makes */
    bool may_open_files;          /* its syscall file in /proc, and its executable */
    bool supported;               /* its architecture is */
    const char *unsupported_name; /* of that architecture, or NULL */
    /* Then what may explain the answers: */
    uid_t uids[ID_KINDS];
    gid_t gids[ID_KINDS];
    uint64_t capabilities;
    bool undumpable; /* never set for root's processes, where it does not show */
    bool in_other_user_namespace;
    pid_t tracer_pid;                  /* 0 if it has none */
    char tracer_name[TASK_NAME_BYTES]; /* empty if it cannot be seen */
};

struct own_facts facts_about_self(void);

/* The facts as they will be for the tracer, once that is forked. own must have no forbidden
 * call. */
struct target_facts facts_about_process(const struct own_facts *own, pid_t pid);

/* The facts about one thread, for this process. A thread that is exiting counts as exited. */
struct target_facts facts_about_thread(pid_t tid);
