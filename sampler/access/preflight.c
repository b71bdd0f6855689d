#include "sampler/access/preflight.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "file_probe.h"
#include "lib/arch/architectures.h"
#include "lib/base/privileges.h"
#include "sampler.h"
#include "sampler/access/probes.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/hang_detector.h"

/* A running program's file has been read before, so it should not take long. */
#define ATTACH_TIMEOUT_NS (10 * NS_PER_S)

enum {
    SCRIPT_LINE_BYTES = 256,
};

/* If the interpreter of a script is missing, exec reports only ENOENT, as if the script were. */
static bool check_interpreter(const char *path, const char *name, GError **error)
{
    char line[SCRIPT_LINE_BYTES] = "";
    wait_reason_set_file(path);
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    bool is_script = file && fgets(line, sizeof line, file) && g_str_has_prefix(line, "#!");
    if (file)
        fclose(file);
    char *interpreter = line + strlen("#!");
    interpreter += strspn(interpreter, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    wait_reason_set_file(interpreter);
    if (!is_script || !*interpreter || access(interpreter, F_OK) == 0 || errno != ENOENT)
        return true;
    g_set_error(error, FAILURE_DOMAIN, ENOENT, "cannot run %s: its interpreter %s is not there%s",
                name, interpreter,
                strchr(interpreter, '\r') ? "; the script has CRLF line endings" : "");
    return false;
}

bool sampler_check_command(const char *name, GError **error)
{
    wait_reason_set_file(name);
    g_autofree char *found = g_find_program_in_path(name);
    if (found)
        return check_interpreter(found, name, error);
    if (strchr(name, '/')) {
        errno = access(name, F_OK) == 0 ? EACCES : errno;
        return fail_errno(error, "cannot run %s", name);
    }
    bool is_here = g_file_test(name, G_FILE_TEST_IS_REGULAR);
    bool is_number = *name && !name[strspn(name, "0123456789")];
    const char *advice =
        is_here ? "; for the file here, write ./" : "; for a process id, write -p ";
    g_autofree char *hint = is_here || is_number ? g_strconcat(advice, name, NULL) : g_strdup("");
    g_set_error(error, FAILURE_DOMAIN, ENOENT, "cannot run %s: not found in PATH%s", name, hint);
    return false;
}

static struct refusal *refusal_of_program(const char *name)
{
    wait_reason_set_file(name);
    g_autofree char *path = g_find_program_in_path(name);
    FILE *file = path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return NULL;
    Elf32_Ehdr header;
    bool is_elf =
        fread(&header, sizeof header, 1, file) == 1 && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    fclose(file);
    const char *unsupported =
        is_elf ? architecture_unsupported_name(header.e_machine, header.e_ident[EI_CLASS]) : NULL;
    return unsupported ? refusal_of_architecture(unsupported) : NULL;
}

static bool check_launch(const struct own_facts *own, const char *name, GError **error)
{
    g_autoptr(Refusal) refusal = refusal_of_machine(own) ?: refusal_of_program(name);
    /* access(2) ignores an ordinary user's capabilities, so with those only exec can tell. */
    bool has_own_read_capability =
        own->uid != 0 && own->capabilities & ~privileges_from_file() & CAPABILITIES_TO_READ;
    if (!refusal)
        return has_own_read_capability || sampler_check_command(name, error);
    g_autofree char *text = refusal_text(refusal);
    return fail(error, "cannot sample %s, so it was not run: %s", name, text);
}

/* A refusal counts only if every try gives one, since the thread may be exiting or in exec. */
static struct refusal *find_lasting_refusal(const struct own_facts *own, pid_t id,
                                            bool whole_process, struct target_facts *target)
{
    for (unsigned tries = 1;; tries++) {
        privileges_raise();
        *target = whole_process ? facts_about_process(own, id) : facts_about_thread(id);
        privileges_lower();
        g_autoptr(Refusal) refusal = refusal_of_target(own, target);
        if (!refusal || tries == FACTS_MAX_TRIES || target->state == TARGET_ABSENT)
            return g_steal_pointer(&refusal);
        if (whole_process)
            g_usleep(FACTS_RETRY_US);
    }
}

struct refusal *preflight_attach_refusal(const struct own_facts *own, pid_t *pid)
{
    struct target_facts target = {.pid = *pid};
    struct refusal *refusal =
        refusal_of_machine(own) ?: find_lasting_refusal(own, *pid, true, &target);
    *pid = target.pid;
    return refusal;
}

static bool check_attach(const struct own_facts *own, pid_t *pid, GError **error)
{
    g_autoptr(Refusal) refusal = preflight_attach_refusal(own, pid);
    if (!refusal)
        return true;
    g_autofree char *text = refusal_text(refusal);
    return fail(error, "cannot attach to process %d: %s", *pid, text);
}

static bool has_exited(pid_t pid)
{
    privileges_raise();
    bool is_gone = procfs_live_thread(pid) == 0;
    privileges_lower();
    return is_gone;
}

static bool may_attach(pid_t pid)
{
    privileges_raise();
    bool is_allowed = probe_attach(procfs_live_thread(pid) ?: pid);
    privileges_lower();
    return is_allowed;
}

/* A group is refused only if it has processes, and none of them can be sampled. */
static bool check_group(const struct own_facts *own, const struct sampler_options *options,
                        GError **error)
{
    g_autoptr(Refusal) first = refusal_of_machine(own);
    pid_t refused = 0;
    for (unsigned index = 0; index < options->pid_count && (refused || !first); index++) {
        pid_t pid = options->pids[index];
        if (first && !may_attach(pid))
            continue;
        g_autoptr(Refusal) refusal = preflight_attach_refusal(own, &pid);
        if (!refusal)
            return true;
        if (!first && !has_exited(pid)) {
            first = g_steal_pointer(&refusal);
            refused = pid;
        }
    }
    if (!first)
        return true;
    g_autofree char *text = refusal_text(first);
    g_autofree char *example = refused ? g_strdup_printf(", such as %d", refused) : g_strdup("");
    return fail(error, "cannot attach to any process of control group %s%s: %s",
                options->cgroup->path, example, text);
}

const char *preflight_kernel_stack_problem(const struct own_facts *own)
{
    privileges_raise();
    int failure = probe_kernel_stack();
    privileges_lower();
    if (failure == 0)
        return NULL;
    if (failure == ENOENT)
        return "this kernel has no /proc/PID/stack, which takes CONFIG_STACKTRACE";
    if (!(own->capabilities & CAPABILITY_FOR_KERNEL_STACKS))
        return "the kernel shows its stacks only with CAP_SYS_ADMIN; run stopframe as root outside "
               "a container, or grant it that capability";
    /* File capabilities make a process undumpable, so that root owns its files in /proc. */
    if (privileges_from_file() && !(own->capabilities & CAPABILITIES_TO_READ))
        return "CAP_SYS_ADMIN from the file needs CAP_DAC_READ_SEARCH beside it";
    return "the kernel does not show its stacks to this process; CAP_SYS_ADMIN counts only in the "
           "initial user namespace, and a security module may forbid it";
}

/* Accesses the files that the checks will, and the environment, which an output's name may need. */
static void touch_programs(const void *context)
{
    const struct sampler_options *options = context;
    if (options->command)
        sampler_check_command(options->command[0], NULL);
    privileges_raise();
    for (unsigned index = 0; index < options->pid_count; index++) {
        pid_t tid = procfs_live_thread(options->pids[index]);
        procfs_architecture(tid);
        g_free(procfs_read(tid, "environ", NULL));
    }
}

/* A shell would wait for a command's file without limit too. */
static int64_t probe_timeout_ns(const struct sampler_options *options)
{
    int64_t limit_ns = options->command ? INT64_MAX : ATTACH_TIMEOUT_NS;
    return CLAMP(options->duration_ns ?: INT64_MAX, HANG_TIMEOUT_NS, limit_ns);
}

bool sampler_check(struct sampler_options *options, GError **error)
{
    if (!file_probe(touch_programs, options, probe_timeout_ns(options), error))
        return false;
    struct own_facts own = facts_about_self();
    const char *problem = options->kernel_frames && !own.procfs_is_foreign
                              ? preflight_kernel_stack_problem(&own)
                              : NULL;
    if (problem)
        return fail(error, "cannot record with --kernel: %s", problem);
    if (options->command)
        return check_launch(&own, options->command[0], error);
    if (options->cgroup)
        return check_group(&own, options, error);
    for (unsigned index = 0; index < options->pid_count; index++)
        if (!check_attach(&own, &options->pids[index], error))
            return false;
    return true;
}

static char *explain_unread(pid_t pid, const struct refusal *refusal)
{
    g_autofree char *text = refusal_text(refusal);
    return g_strdup_printf("process %d could not be read: %s", pid, text);
}

char *preflight_explain_architecture(pid_t pid, const char *unsupported_name)
{
    g_autoptr(Refusal) refusal = refusal_of_architecture(unsupported_name);
    return explain_unread(pid, refusal);
}

char *preflight_explain_lost_access(pid_t tid)
{
    /* Without a syscall file no sleeping thread has a stack, and the user has been warned of
     * that. */
    if (probe_lacks_task_file("syscall") && probe_attach(tid) &&
        procfs_status_number(tid, "TracerPid") == 0)
        return NULL;
    struct own_facts own = facts_about_self();
    struct target_facts target = {.pid = tid, .state = TARGET_LIVE};
    g_autoptr(Refusal) refusal =
        refusal_of_machine(&own) ?: find_lasting_refusal(&own, tid, false, &target);
    if (!refusal || target.state == TARGET_ABSENT || target.state == TARGET_EXITED)
        return NULL;
    return explain_unread(target.pid, refusal);
}
