#include "sampler/access/admission.h"

#include <string.h>
#include <unistd.h>

#include "privileges.h"
#include "sampler.h"

static bool check_command(const char *name, GError **error)
{
    g_autofree char *found = g_find_program_in_path(name);
    if (found)
        return true;
    if (strchr(name, '/')) {
        errno = access(name, F_OK) == 0 ? EACCES : errno;
        return fail_errno(error, "cannot run %s", name);
    }
    bool is_here = g_file_test(name, G_FILE_TEST_IS_REGULAR);
    g_autofree char *hint =
        is_here ? g_strconcat("; for the file here, write ./", name, NULL) : g_strdup("");
    g_set_error(error, FAILURE_DOMAIN, ENOENT, "cannot run %s: not found in PATH%s", name, hint);
    return false;
}

static bool check_launch(const struct own_facts *own, const char *name, GError **error)
{
    g_autoptr(Refusal) refusal = refusal_of_machine(own);
    /* access(2) ignores an ordinary user's capabilities, so there only exec can tell. */
    bool reaches_further =
        own->uid != 0 && own->capabilities & ~privileges_lent() & CAPABILITIES_TO_READ;
    if (!refusal)
        return reaches_further || check_command(name, error);
    g_autofree char *text = refusal_text(refusal);
    return fail(error, "cannot sample %s, so it was not run: %s", name, text);
}

struct refusal *admission_judge(const struct own_facts *own, pid_t *pid)
{
    struct refusal *refusal = refusal_of_machine(own);
    if (refusal)
        return refusal;
    privileges_raise();
    struct target_facts target = facts_about_process(own, *pid);
    privileges_lower();
    *pid = target.pid;
    return refusal_of_target(own, &target);
}

static bool check_attach(const struct own_facts *own, pid_t *pid, GError **error)
{
    g_autoptr(Refusal) refusal = admission_judge(own, pid);
    if (!refusal)
        return true;
    g_autofree char *text = refusal_text(refusal);
    return fail(error, "cannot attach to process %d: %s", *pid, text);
}

bool sampler_check(struct sampler_options *options, GError **error)
{
    struct own_facts own = facts_about_self();
    if (options->command)
        return check_launch(&own, options->command[0], error);
    for (unsigned index = 0; index < options->pid_count; index++)
        if (!check_attach(&own, &options->pids[index], error))
            return false;
    return true;
}

char *admission_explain_loss(pid_t tid)
{
    privileges_raise();
    struct target_facts target = facts_about_thread(tid);
    privileges_lower();
    if (target.state == TARGET_ABSENT || target.state == TARGET_EXITED)
        return NULL;
    struct own_facts own = facts_about_self();
    g_autoptr(Refusal) refusal = refusal_of_machine(&own) ?: refusal_of_target(&own, &target);
    if (!refusal)
        return NULL;
    g_autofree char *text = refusal_text(refusal);
    return g_strdup_printf("process %d could not be read: %s", target.pid, text);
}
