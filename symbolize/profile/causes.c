#include "symbolize/profile/causes.h"

#include <string.h>

#include "lib/base/prefix.h"
#include "symbolize/profile/goroutines.h"
#include "symbolize/profile/interpreters.h"
#include "symbolize/profile/kernel_waits.h"
#include "symbolize/profile/known_waits.h"
#include "symbolize/profile/wait_sites.h"

enum {
    MAX_CALLS_NAMED = 512, /* more than there are */
};

/* A name here stands for all that start with it. The first match wins. */
struct rule {
    const char *prefix;
    enum wait_cause cause;
};

static const struct rule call_rules[] = {
    {"epoll_", CAUSE_POLL},
    {"poll", CAUSE_POLL},
    {"ppoll", CAUSE_POLL},
    {"select", CAUSE_POLL},
    {"_newselect", CAUSE_POLL},
    {"pselect", CAUSE_POLL},
    {"io_", CAUSE_POLL},
    {"nanosleep", CAUSE_SLEEP},
    {"clock_nanosleep", CAUSE_SLEEP},
    {"wait", CAUSE_CHILD},
    {"vfork", CAUSE_CHILD},
    {"clone", CAUSE_CHILD},
    {"pause", CAUSE_SIGNAL},
    {"rt_sig", CAUSE_SIGNAL},
    {"sigsuspend", CAUSE_SIGNAL},
    {"flock", CAUSE_LOCK},
    {"fcntl", CAUSE_LOCK},
    {"sem", CAUSE_CONDITION},
    {"futex_", CAUSE_CONDITION},
    {"msg", CAUSE_PIPE},
    {"mq_", CAUSE_PIPE},
    {"tee", CAUSE_PIPE},
    {"vmsplice", CAUSE_PIPE},
    {"sendfile", CAUSE_SOCKET},
    {"open", CAUSE_FILE},
    {0},
};

static const struct rule descriptor_rules[] = {
    {"anon_inode:[timerfd]", CAUSE_SLEEP},
    {"anon_inode:[signalfd]", CAUSE_SIGNAL},
    {"anon_inode:[eventfd]", CAUSE_CONDITION},
    {"anon_inode:", CAUSE_POLL},
    {"", CAUSE_FILE},
    {0},
};

static const char *const runtime_modules[] = {
    "libc.so",   "libc-2.",     "libpthread", "librt",    "ld-linux",  "ld-musl",
    "[vdso]",    "libstdc++",   "libc++",     "libgcc_s", "libgomp",   "libomp",
    "libstd-",   "libgfortran", "libm.so",    "libmvec",  "libjvm.so", "libjava.so",
    "libjli.so", "libnio.so",   "libnet.so",  NULL,
};

/* For runtimes that are linked statically or inlined. */
static const char *const runtime_functions[] = {
    "__",        "_IO_",      "pthread_",        "sem_",     "futex_",     "lll_",
    "gomp_",     "GOMP_",     "std::",           "<std::",   "core::",     "<core::",
    "<&std::",   "<&core::",  "alloc::",         "<alloc::", "runtime.",   "syscall",
    "internal/", "nanosleep", "clock_nanosleep", "usleep",   "epoll_wait", NULL,
};

static enum wait_cause first_match(const struct rule *rule, const char *text)
{
    while (rule->prefix && !g_str_has_prefix(text, rule->prefix))
        rule++;
    return rule->prefix ? rule->cause : CAUSE_OTHER;
}

/* A function that is named after a system call is its wrapper. AArch64 lacks some calls, and their
 * wrappers make others. */
static bool is_system_call(const struct profile *profile, const char *name)
{
    static const char *const substitutes[][2] = {
        {"poll", "ppoll"},  {"pause", "ppoll"}, {"select", "pselect6"},
        {"open", "openat"}, {"vfork", "clone"}, {"semop", "semtimedop"},
    };
    const char *substitute = "";
    for (size_t row = 0; row < G_N_ELEMENTS(substitutes); row++)
        if (g_str_equal(name, substitutes[row][0]))
            substitute = substitutes[row][1];
    for (uint32_t call = 1; call < MIN(profile->calls->len, MAX_CALLS_NAMED); call++)
        if (name == profile_call(profile, call) ||
            (*substitute && g_str_equal(substitute, profile_call(profile, call))))
            return true;
    return false;
}

bool is_runtime_code(const struct profile *profile, uint32_t module, const char *name)
{
    const struct profile_module *row = profile_module(profile, module);
    if (row->kind == MODULE_SCRIPT)
        return is_standard_library(row->path);
    return row->kind == MODULE_KERNEL || is_standard_library(row->path) ||
           starts_with_any(row->name, runtime_modules) ||
           starts_with_any(name, runtime_functions) || is_system_call(profile, name);
}

static void classify_functions(struct profile *profile)
{
    g_autofree bool *has_go = find_go_modules(profile);
    for (uint32_t number = 1; number < profile->functions->len; number++) {
        struct profile_function *function = profile_function(profile, number);
        function->in_runtime =
            is_runtime_code(profile, function->module, function->plain_name) ||
            (has_go[function->module] && is_go_standard_library(function->plain_name));
    }
    profile_mark_libraries(profile);
    profile_mark_known_waits(profile);
}

static enum wait_cause cause_of_futex(const struct profile_object *object, enum wait_cause known)
{
    if (object->lock == LOCK_INTERPRETER)
        return CAUSE_LOCK;
    if (object->lock != LOCK_UNKNOWN && known != CAUSE_JOIN && known != CAUSE_LOCK)
        return object->lock == LOCK_THREAD ? CAUSE_JOIN : CAUSE_LOCK;
    return known == CAUSE_LOCK || known == CAUSE_JOIN || known == CAUSE_SLEEP ? known
                                                                              : CAUSE_CONDITION;
}

static enum wait_cause cause_of(const struct profile *profile, struct kernel_waits *kernel_waits,
                                const struct profile_sample *sample)
{
    if (sample->state == THREAD_RUNNING || sample->state == THREAD_WOKEN)
        return CAUSE_CORE;
    if (sample->state == THREAD_STOPPED)
        return CAUSE_STOPPED;
    enum wait_cause in_kernel;
    if (kernel_waits_find_cause(kernel_waits, sample, &in_kernel))
        return in_kernel;
    const char *call = profile_call(profile, sample->call);
    const struct profile_object *object = profile_object(profile, sample->object);
    enum wait_cause known = known_wait_of(profile, sample).cause;
    if (sample->object && object->kind == OBJECT_FUTEX)
        return cause_of_futex(object, known);
    if (known != CAUSE_CORE)
        return known;
    enum wait_cause by_call = first_match(call_rules, call);
    if (by_call != CAUSE_OTHER)
        return by_call;
    if (!sample->object)
        return CAUSE_OTHER;
    return object->kind == OBJECT_PIPE     ? CAUSE_PIPE
           : object->kind == OBJECT_SOCKET ? CAUSE_SOCKET
                                           : first_match(descriptor_rules, object->name);
}

void profile_find_causes(struct profile *profile)
{
    classify_functions(profile);
    struct kernel_waits *kernel_waits = kernel_waits_create(profile);
    for (uint32_t number = 1; number < profile->samples->len; number++)
        profile_sample(profile, number)->cause =
            cause_of(profile, kernel_waits, profile_sample(profile, number));
    kernel_waits_destroy(kernel_waits);
    profile_mark_wrappers(profile);
}
