#include "sampler/target/watchdog/wait_reason.h"

#include <glib.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* There is no lock: the path is read only while its writer sleeps, and always ends in a zero. */
struct wait_reason {
    atomic_int helper;
    atomic_int memory_tid;
    char path[PATH_MAX];
};

static _Thread_local struct wait_reason *own;

struct wait_reason *wait_reason_create(void)
{
    struct wait_reason *reason =
        mmap(NULL, sizeof *reason, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return reason == MAP_FAILED ? NULL : reason;
}

void wait_reason_destroy(struct wait_reason *reason)
{
    if (reason)
        munmap(reason, sizeof *reason);
}

void wait_reason_adopt(struct wait_reason *reason)
{
    own = reason;
}

void wait_reason_set_file(const char *path)
{
    if (own)
        *(char *)mempcpy(own->path, path ?: "", strnlen(path ?: "", PATH_MAX - 1)) = '\0';
}

void wait_reason_set_memory(pid_t tid)
{
    if (own)
        atomic_store_explicit(&own->memory_tid, tid, memory_order_relaxed);
}

void wait_reason_set_helper(pid_t helper)
{
    if (own)
        own->helper = helper;
}

pid_t wait_reason_waiter(const struct wait_reason *reason, pid_t tid)
{
    return reason ? atomic_load(&reason->helper) ?: tid : tid;
}

char *wait_reason_text(const struct wait_reason *reason)
{
    if (reason && *reason->path)
        return g_strdup(reason->path);
    return reason && reason->memory_tid
               ? g_strdup_printf("the memory of process %d", reason->memory_tid)
               : NULL;
}
