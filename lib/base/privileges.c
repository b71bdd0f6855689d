#include "lib/base/privileges.h"

#include <fcntl.h>
#include <linux/securebits.h>
#include <sys/capability.h>
#include <unistd.h>

#include "lib/base/environment.h"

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

static const struct needs {
    uint64_t for_targets; /* own or lent */
    uint64_t for_user;    /* own only */
} role_needs[] = {
    /* A path through /proc/PID/root takes permission to trace. */
    [ROLE_REPORTER] = {0, READ_FILES | OPEN_FILES | REPLACE_FILES | EXCEED_QUOTAS | TRACE},
    [ROLE_UNWINDER] = {TRACE | READ_FILES | OPEN_MAPPED_FILES, EXCEED_QUOTAS},
    [ROLE_ROTATING_UNWINDER] = {TRACE | READ_FILES | OPEN_MAPPED_FILES, EXCEED_QUOTAS | OPEN_FILES},
    [ROLE_ATTACHING_TRACER] = {TRACE | READ_FILES, 0},
    [ROLE_LAUNCHING_TRACER] = {TRACE | READ_FILES | SIGNAL, 0},
    [ROLE_BYSTANDER] = {0, 0},
};

struct sets {
    uint64_t permitted, effective, inheritable;
};

/* A fork inherits these. */
static struct {
    _Atomic uint64_t lent;
    bool will_rename;
    uint64_t for_renaming; /* kept only for that */
} state;
static _Thread_local unsigned raises; /* as each thread has its own effective set */

static uint64_t flag_mask(cap_t capabilities, cap_flag_t flag)
{
    uint64_t mask = 0;
    for (cap_value_t value = 0; value < cap_max_bits(); value++) {
        cap_flag_value_t setting = CAP_CLEAR;
        cap_get_flag(capabilities, value, flag, &setting);
        mask |= setting == CAP_SET ? CAPABILITY_BIT(value) : 0;
    }
    return mask;
}

static void set_flag_mask(cap_t capabilities, cap_flag_t flag, uint64_t mask)
{
    for (cap_value_t value = 0; value < cap_max_bits(); value++)
        if (mask & CAPABILITY_BIT(value))
            cap_set_flag(capabilities, flag, 1, &value, CAP_SET);
}

static struct sets read_sets(void)
{
    cap_t capabilities = cap_get_proc();
    if (!capabilities && errno == ENOMEM)
        g_error("out of memory while reading capabilities");
    struct sets sets = {flag_mask(capabilities, CAP_PERMITTED),
                        flag_mask(capabilities, CAP_EFFECTIVE),
                        flag_mask(capabilities, CAP_INHERITABLE)};
    cap_free(capabilities);
    return sets;
}

static bool write_sets(struct sets sets)
{
    cap_t capabilities = cap_init();
    set_flag_mask(capabilities, CAP_PERMITTED, sets.permitted);
    set_flag_mask(capabilities, CAP_EFFECTIVE, sets.effective);
    set_flag_mask(capabilities, CAP_INHERITABLE, sets.inheritable);
    bool written = cap_set_proc(capabilities) == 0;
    cap_free(capabilities);
    return written;
}

/* Before Linux 5.9 it also stands in for CAP_CHECKPOINT_RESTORE. */
static uint64_t never_raised(void)
{
    return CAP_IS_SUPPORTED(CAP_CHECKPOINT_RESTORE) ? state.lent & CAPABILITY_FOR_KERNEL_STACKS : 0;
}

static bool apply(struct sets sets)
{
    sets.effective = sets.permitted & ~(raises ? never_raised() : state.lent);
    return write_sets(sets);
}

/* A sandbox may forbid capset. Going on with the user's own capabilities then gives nothing away.
 */
static void enforce(struct sets sets)
{
    if (!apply(sets) && state.lent)
        g_error("cannot change capabilities: %s", g_strerror(errno));
    state.lent &= sets.permitted;
}

static uint64_t own_capabilities(uint64_t permitted)
{
    if (getuid() == 0 && !(cap_get_secbits() & SECBIT_NOROOT))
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
    state.lent = sets.permitted & ~own_capabilities(sets.permitted);
    return !state.lent || apply(sets) || fail_errno(error, "cannot change capabilities");
}

static uint64_t with_substitutes(uint64_t needed, uint64_t permitted)
{
    if (needed & READ_FILES & ~permitted)
        needed |= OPEN_FILES;
    if (needed & OPEN_MAPPED_FILES && !CAP_IS_SUPPORTED(CAP_CHECKPOINT_RESTORE))
        needed |= CAPABILITY_BIT(CAP_SYS_ADMIN); /* before Linux 5.9 */
    /* Without this one, the kernel wants a tracer to have every capability that its target has. */
    if (needed & TRACE & ~permitted)
        needed |= ~state.lent;
    return needed;
}

void privileges_limit_keeping(enum privilege_role role, uint64_t capabilities)
{
    struct sets sets = read_sets();
    uint64_t needed = with_substitutes(role_needs[role].for_targets, sets.permitted) |
                      (role_needs[role].for_user & ~state.lent) | capabilities;
    state.for_renaming = state.will_rename && role == ROLE_UNWINDER
                             ? (OPEN_FILES | REPLACE_FILES) & sets.permitted & ~state.lent & ~needed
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
    if (raises++ == 0 && state.lent)
        enforce(read_sets());
}

void privileges_lower(void)
{
    if (--raises == 0 && state.lent)
        enforce(read_sets());
}

int privileges_open_kernel_stack(int directory, const char *path)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (!never_raised() || capget(&header, sets) != 0)
        return openat(directory, path, O_RDONLY | O_CLOEXEC);
    sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective |= CAP_TO_MASK(CAP_SYS_ADMIN);
    capset(&header, sets);
    int descriptor = openat(directory, path, O_RDONLY | O_CLOEXEC), failure = errno;
    sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
    if (capset(&header, sets) != 0)
        g_error("cannot change capabilities: %s", g_strerror(errno));
    errno = failure;
    return descriptor;
}

void privileges_prepare_exec(void)
{
    if (!state.lent)
        return;
    struct sets sets = read_sets();
    sets.permitted &= ~state.lent;
    enforce(sets);
    environment_restore();
}

uint64_t privileges_held(void)
{
    return read_sets().permitted;
}

uint64_t privileges_lent(void)
{
    return state.lent;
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
