#include "lib/base/privileges.h"

#include <fcntl.h>
#include <linux/securebits.h>
#include <string.h>
#include <sys/capability.h>
#include <unistd.h>

#define TRACE CAPABILITY_BIT(CAP_SYS_PTRACE)
#define READ_FILES CAPABILITY_BIT(CAP_DAC_READ_SEARCH)
#define OPEN_FILES CAPABILITY_BIT(CAP_DAC_OVERRIDE)
#define REPLACE_FILES CAPABILITY_BIT(CAP_FOWNER)
#define EXCEED_QUOTAS CAPABILITY_BIT(CAP_SYS_RESOURCE)
#define OPEN_MAPPED_FILES CAPABILITY_BIT(CAP_CHECKPOINT_RESTORE)
#define SIGNAL CAPABILITY_BIT(CAP_KILL)

enum {
    MAX_NAMED = 4
};

/* Fields of the stat file, numbered as in proc(5). */
enum {
    STAT_NAME = 2,
    STAT_ENVIRONMENT_START = 50,
    STAT_ENVIRONMENT_END = 51,
};

static const struct needs {
    uint64_t for_targets; /* the user's own, or file capabilities */
    uint64_t for_user;    /* only the user's own */
} role_needs[] = {
    /* A path through /proc/PID/root needs permission to trace. */
    [ROLE_REPORTER] = {0, READ_FILES | OPEN_FILES | REPLACE_FILES | EXCEED_QUOTAS | TRACE},
    [ROLE_UNWINDER] = {TRACE | READ_FILES | OPEN_MAPPED_FILES, EXCEED_QUOTAS},
    [ROLE_ROTATING_UNWINDER] = {TRACE | READ_FILES | OPEN_MAPPED_FILES, EXCEED_QUOTAS | OPEN_FILES},
    [ROLE_ATTACHING_TRACER] = {TRACE | READ_FILES, 0},
    [ROLE_LAUNCHING_TRACER] = {TRACE | READ_FILES | SIGNAL, 0},
    [ROLE_UNPRIVILEGED] = {0, 0},
};

struct sets {
    uint64_t permitted, effective, inheritable;
};

/* A fork inherits these. */
static struct {
    _Atomic uint64_t from_file;
    bool will_rename;
    uint64_t for_renaming; /* kept only for that */
} state;
static _Thread_local unsigned raises; /* as each thread has its own effective set */

/* These two use the system calls directly, because cap_get_proc and cap_init allocate. */
static struct sets read_sets(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = {0};
    capget(&header, words);
    return (struct sets){(uint64_t)words[1].permitted << 32 | words[0].permitted,
                         (uint64_t)words[1].effective << 32 | words[0].effective,
                         (uint64_t)words[1].inheritable << 32 | words[0].inheritable};
}

static bool write_sets(struct sets sets)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3];
    for (unsigned index = 0; index < G_N_ELEMENTS(words); index++)
        words[index] =
            (struct __user_cap_data_struct){.permitted = sets.permitted >> 32 * index,
                                            .effective = sets.effective >> 32 * index,
                                            .inheritable = sets.inheritable >> 32 * index};
    return capset(&header, words) == 0;
}

/* CAP_SYS_ADMIN from the file stays out of effect, except before Linux 5.9, where it is needed in
 * place of CAP_CHECKPOINT_RESTORE. */
static uint64_t never_raised(void)
{
    return CAP_IS_SUPPORTED(CAP_CHECKPOINT_RESTORE) ? state.from_file & CAPABILITY_FOR_KERNEL_STACKS
                                                    : 0;
}

static bool apply(struct sets sets)
{
    sets.effective = sets.permitted & ~(raises ? never_raised() : state.from_file);
    return write_sets(sets);
}

/* A sandbox may forbid capset. That is harmless if all the capabilities are the user's own. */
static void enforce(struct sets sets)
{
    if (!apply(sets) && state.from_file)
        g_error("cannot change capabilities: %s", g_strerror(errno));
    state.from_file &= sets.permitted;
}

static bool is_root(void)
{
    return getuid() == 0 && !(cap_get_secbits() & SECBIT_NOROOT);
}

static uint64_t own_capabilities(uint64_t permitted)
{
    if (is_root())
        return permitted;
    uint64_t ambient = 0;
    for (cap_value_t value = 0; value < cap_max_bits(); value++)
        if (permitted & CAPABILITY_BIT(value) && cap_get_ambient(value) > 0)
            ambient |= CAPABILITY_BIT(value);
    return ambient;
}

bool privileges_init(GError **error)
{
    if (getuid() != geteuid() || getgid() != getegid())
        return fail(error, "will not run set-uid or set-gid, which would hand those ids to every "
                           "launched command; grant capabilities instead, as stopframe-doctor(1) "
                           "describes");
    struct sets sets = read_sets();
    state.from_file = sets.permitted & ~own_capabilities(sets.permitted);
    return !state.from_file || apply(sets) || fail_errno(error, "cannot change capabilities");
}

static uint64_t with_substitutes(uint64_t needed, uint64_t permitted)
{
    if (needed & READ_FILES & ~permitted)
        needed |= OPEN_FILES;
    if (needed & OPEN_MAPPED_FILES && !CAP_IS_SUPPORTED(CAP_CHECKPOINT_RESTORE))
        needed |= CAPABILITY_BIT(CAP_SYS_ADMIN); /* before Linux 5.9 */
    /* Without CAP_SYS_PTRACE, the kernel wants a tracer to have every capability that its target
     * has. */
    if (needed & TRACE & ~permitted)
        needed |= ~state.from_file;
    return needed;
}

void privileges_limit_keeping(enum privilege_role role, uint64_t capabilities)
{
    struct sets sets = read_sets();
    uint64_t needed = with_substitutes(role_needs[role].for_targets, sets.permitted) |
                      (role_needs[role].for_user & ~state.from_file) | capabilities;
    state.for_renaming =
        state.will_rename && role == ROLE_UNWINDER
            ? (OPEN_FILES | REPLACE_FILES) & sets.permitted & ~state.from_file & ~needed
            : 0;
    needed |= state.for_renaming;
    /* The kernel keeps the ambient set within the inheritable one. */
    if (sets.permitted || sets.inheritable)
        enforce((struct sets){.permitted = sets.permitted & needed});
}

void privileges_limit(enum privilege_role role)
{
    privileges_limit_keeping(role, 0);
}

void privileges_drop_for_renaming(void)
{
    if (state.for_renaming)
        enforce((struct sets){.permitted = read_sets().permitted & ~state.for_renaming});
}

void privileges_keep_for_renaming(bool on)
{
    state.will_rename = on;
    if (!on)
        privileges_drop_for_renaming();
}

void privileges_raise(void)
{
    if (raises++ == 0 && state.from_file)
        enforce(read_sets());
}

void privileges_lower(void)
{
    if (--raises == 0 && state.from_file)
        enforce(read_sets());
}

int privileges_open_kernel_stack(int directory, const char *path)
{
    struct sets sets = never_raised() ? read_sets() : (struct sets){0};
    if (!(sets.permitted & CAPABILITY_FOR_KERNEL_STACKS))
        return openat(directory, path, O_RDONLY | O_CLOEXEC);
    sets.effective |= CAPABILITY_FOR_KERNEL_STACKS;
    write_sets(sets);
    int descriptor = openat(directory, path, O_RDONLY | O_CLOEXEC), failure = errno;
    sets.effective &= ~CAPABILITY_FOR_KERNEL_STACKS;
    if (!write_sets(sets))
        g_error("cannot change capabilities: %s", g_strerror(errno));
    errno = failure;
    return descriptor;
}

static char *address_in(char **fields_from_name, unsigned number)
{
    return (char *)g_ascii_strtoull(fields_from_name[number - STAT_NAME], NULL, 10);
}

/* The C library takes LD_LIBRARY_PATH, TMPDIR and others out of the environment of a program that
 * has file capabilities. It removes only the pointers, and leaves the strings where exec put them.
 * /proc/self/environ has them too, but it belongs to root in a process with file capabilities. */
static void restore_environment(void)
{
    g_autofree char *stat = NULL;
    g_file_get_contents("/proc/self/stat", &stat, NULL, NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ?: "", " ", -1);
    if (g_strv_length(fields) <= STAT_ENVIRONMENT_END - STAT_NAME)
        return;
    const char *end = address_in(fields, STAT_ENVIRONMENT_END);
    GPtrArray *variables = g_ptr_array_new();
    for (char *text = address_in(fields, STAT_ENVIRONMENT_START); text < end;
         text += strlen(text) + 1)
        g_ptr_array_add(variables, text);
    g_ptr_array_add(variables, NULL);
    environ = (char **)g_ptr_array_free(variables, false);
}

void privileges_prepare_exec(void)
{
    if (!state.from_file)
        return;
    struct sets sets = read_sets();
    sets.permitted &= ~state.from_file;
    enforce(sets);
    restore_environment();
}

void privileges_drop_granted(void)
{
    if (!is_root())
        privileges_limit(ROLE_UNPRIVILEGED);
}

uint64_t privileges_held(void)
{
    return read_sets().permitted;
}

uint64_t privileges_from_file(void)
{
    return state.from_file;
}

char *privileges_name(uint64_t capabilities)
{
    GString *text = g_string_new(NULL);
    for (unsigned named = 0; capabilities && named < MAX_NAMED; named++) {
        char *name = cap_to_name(__builtin_ctzll(capabilities));
        g_string_append_printf(text, "%s%s", named ? ", " : "", name ?: "?");
        cap_free(name);
        capabilities &= capabilities - 1;
    }
    g_string_ascii_up(text);
    if (capabilities)
        g_string_append_printf(text, " and %d more", __builtin_popcountll(capabilities));
    return g_string_free(text, false);
}
