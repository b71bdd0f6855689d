#include "sampler/access/refusal.h"

#include "sampler/tracer/isolation.h"

#define AS_ROOT "run stopframe as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"

G_GNUC_PRINTF(2, 3)
static struct refusal *refuse(const char *remedy, const char *cause_format, ...)
{
    va_list arguments;
    va_start(arguments, cause_format);
    struct refusal refusal = {g_strdup_vprintf(cause_format, arguments), g_strdup(remedy)};
    va_end(arguments);
    return g_memdup2(&refusal, sizeof refusal);
}

/* For a cause that CAP_SYS_PTRACE overcomes. If even root cannot have that, sudo is no remedy. */
G_GNUC_PRINTF(3, 4)
static struct refusal *lack_privilege(const struct own_facts *own, const char *other_remedy,
                                      const char *cause_format, ...)
{
    va_list arguments;
    va_start(arguments, cause_format);
    g_autofree char *cause = g_strdup_vprintf(cause_format, arguments);
    va_end(arguments);
    bool confined = own->ptrace_is_unobtainable;
    g_autofree char *remedy = g_strconcat(
        other_remedy ?: "", other_remedy ? ", or " : "",
        confined ? "start the container with that capability (--cap-add=SYS_PTRACE)" : AS_ROOT,
        NULL);
    return refuse(remedy, "%s%s", cause,
                  confined ? ", and this container or service withholds CAP_SYS_PTRACE" : "");
}

struct refusal *refusal_of_interfaces(const struct own_facts *own)
{
    if (own->procfs_is_foreign)
        return refuse("mount it with 'mount -t proc proc /proc'",
                      "/proc does not show this PID namespace");
    if (own->forbidden_call && own->filtered)
        return refuse("allow ptrace and process_vm_readv in the seccomp profile of this container "
                      "or service, or run stopframe outside it",
                      "a seccomp filter forbids %s to stopframe", own->forbidden_call);
    if (own->forbidden_call)
        return refuse("use a kernel built with CONFIG_CROSS_MEMORY_ATTACH", "this kernel lacks %s",
                      own->forbidden_call);
    return NULL;
}

struct refusal *refusal_of_yama(const struct own_facts *own)
{
    if (own->yama_scope >= YAMA_NOBODY)
        return refuse("it can be lowered only by a reboot, with kernel.yama.ptrace_scope set lower",
                      "Yama's ptrace_scope is 3, which forbids all tracing, even by root");
    if (own->yama_scope == YAMA_ADMINISTRATORS && !can_trace_any(own))
        return lack_privilege(own, "lower it with 'sysctl kernel.yama.ptrace_scope=0'",
                              "Yama's ptrace_scope is 2, which keeps tracing for administrators");
    return NULL;
}

struct refusal *refusal_of_machine(const struct own_facts *own)
{
    return refusal_of_interfaces(own) ?: refusal_of_yama(own);
}

static struct refusal *refusal_of_state(const struct own_facts *own,
                                        const struct target_facts *target)
{
    switch (target->state) {
    case TARGET_ABSENT:
        return refuse("check the id with ps, or give a name with -n", "there is no such process");
    case TARGET_HIDDEN:
        return lack_privilege(own, "run stopframe as its owner",
                              "it exists, but /proc is mounted with hidepid and hides it");
    case TARGET_EXITED:
        return refuse("to sample a short-lived program, launch it with 'stopframe record -- "
                      "COMMAND'",
                      "it is a zombie: it has exited, and its parent, process %d, has not "
                      "collected it",
                      target->parent_pid);
    case TARGET_KERNEL_THREAD:
        return refuse("use perf to profile the kernel",
                      "%s is a kernel thread, which has no stack in user space", target->name);
    default:
        return NULL;
    }
}

static bool are_all(const unsigned ids[ID_KINDS], unsigned id)
{
    return ids[0] == id && ids[1] == id && ids[2] == id;
}

/* An id that differs from own_id, preferably the effective one. own_id if there is none. */
static unsigned foreign_id(const unsigned ids[ID_KINDS], unsigned own_id)
{
    return ids[1] != own_id ? ids[1] : ids[2] != own_id ? ids[2] : ids[0];
}

static struct refusal *refusal_of_ids(const struct own_facts *own,
                                      const struct target_facts *target)
{
    uid_t uid = foreign_id(target->uids, own->uid);
    if (!are_all(target->uids, uid))
        return lack_privilege(own, NULL, "it runs set-uid, with the rights of user %u", uid);
    if (uid != own->uid)
        return lack_privilege(own, uid ? "run stopframe as that user" : NULL,
                              "it belongs to user %u, and stopframe runs as user %u", uid,
                              own->uid);
    gid_t gid = foreign_id(target->gids, own->gid);
    if (!are_all(target->gids, gid))
        return lack_privilege(own, NULL, "it runs set-gid, with the rights of group %u", gid);
    if (gid != own->gid)
        return lack_privilege(own, "run stopframe in that group, with sg",
                              "it runs in group %u, and stopframe in group %u", gid, own->gid);
    return NULL;
}

/* A process that gains capabilities in exec stops being dumpable too, so they are named first. */
static struct refusal *refusal_without_privilege(const struct own_facts *own,
                                                 const struct target_facts *target)
{
    g_autofree char *surplus = privileges_name(target->capabilities & ~own->capabilities);
    if (*surplus)
        return lack_privilege(own, NULL, "it has capabilities that stopframe lacks (%s)", surplus);
    if (target->undumpable)
        return lack_privilege(own, NULL,
                              "it is not dumpable: it has changed its ids, called "
                              "prctl(PR_SET_DUMPABLE, 0), or runs a file that cannot be read");
    if (!target->may_inspect && own->uid == 0)
        return lack_privilege(own, NULL, "it is not dumpable, or a security module guards it");
    if (target->may_inspect && own->yama_scope == YAMA_DESCENDANTS)
        return lack_privilege(own,
                              "launch it with 'stopframe record -- COMMAND', or lower the scope "
                              "with 'sysctl kernel.yama.ptrace_scope=0'",
                              "Yama's ptrace_scope is 1, which lets a process trace only its "
                              "descendants");
    return NULL;
}

static struct refusal *refusal_to_attach(const struct own_facts *own,
                                         const struct target_facts *target)
{
    struct refusal *refusal = can_trace_any(own) ? NULL : refusal_of_ids(own, target);
    if (refusal)
        return refusal;
    if (target->in_other_user_namespace)
        return refuse("run stopframe in that namespace, or as root on the host",
                      "it is in another user namespace, where stopframe has no rights");
    refusal = can_trace_any(own) ? NULL : refusal_without_privilege(own, target);
    return refusal
               ?: refuse("look for the denial in the kernel's log or the audit log",
                         "a security module, such as SELinux, AppArmor or Landlock, forbids it");
}

static struct refusal *refusal_of_files(const struct own_facts *own)
{
    if (own->capabilities & CAPABILITIES_TO_READ)
        return refuse("check the mode of its executable, and the kernel's log for a denial",
                      "its file system or a security module keeps stopframe from its executable "
                      "or its files in /proc");
    if (can_trace_any(own))
        return refuse("grant CAP_DAC_READ_SEARCH too",
                      "stopframe has CAP_SYS_PTRACE but not CAP_DAC_READ_SEARCH, and cannot read "
                      "the files of this process in /proc");
    return refuse(AS_ROOT, "its executable or its files in /proc cannot be read by user %u",
                  own->uid);
}

static struct refusal *refusal_of_tracer(const struct target_facts *target)
{
    if (!target->tracer_pid || g_str_equal(target->tracer_name, TRACER_NAME))
        return NULL;
    return refuse("a thread can have only one tracer, so detach that one first",
                  "it is traced by %s (process %d)",
                  *target->tracer_name ? target->tracer_name : "a hidden program",
                  target->tracer_pid);
}

struct refusal *refusal_of_architecture(const char *name)
{
    return refuse("stopframe(1) lists those that are",
                  "it is built for %s%san architecture that is not supported", name ?: "",
                  name ? ", " : "");
}

struct refusal *refusal_of_target(const struct own_facts *own, const struct target_facts *target)
{
    if (target->pid == own->pid)
        return refuse("give the id of the program to sample", "it is this stopframe itself");
    if (target->state != TARGET_LIVE)
        return refusal_of_state(own, target);
    if (!target->may_attach)
        return refusal_to_attach(own, target);
    if (!target->may_open_files)
        return refusal_of_files(own);
    if (!target->supported)
        return refusal_of_architecture(target->unsupported_name);
    return refusal_of_tracer(target);
}

char *refusal_text(const struct refusal *refusal)
{
    return g_strjoin("; ", refusal->cause, refusal->remedy, NULL);
}

void refusal_destroy(struct refusal *refusal)
{
    g_free(refusal->cause);
    g_free(refusal->remedy);
    g_free(refusal);
}
