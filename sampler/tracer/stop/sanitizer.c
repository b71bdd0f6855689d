#include "sampler/tracer/stop/sanitizer.h"

#include <string.h>

#include "sampler/target/procfs/process.h"

/* A sanitizer reserves terabytes of address space. Only such a process has its mappings read. */
#define SANITIZER_VIRTUAL_BYTES (UINT64_C(1) << 40)

enum sanitizer sanitizer_find(pid_t tid, uint64_t virtual_bytes)
{
    if (virtual_bytes < SANITIZER_VIRTUAL_BYTES)
        return SANITIZER_UNKNOWN;
    /* AddressSanitizer's shadow memory always starts at the same address. */
    g_autofree char *maps = procfs_read(tid, "maps", NULL);
    bool present = maps && (strstr(maps, "7fff7000-8fff7000") || strstr(maps, "/liblsan"));
    return present ? SANITIZER_PRESENT : SANITIZER_ABSENT;
}

struct search {
    pid_t pid;
    bool found;
};

/* The check is made by a clone that sends no signal at its exit. */
static void look_for_checker(void *context, pid_t tid)
{
    struct search *search = context;
    g_autoptr(GArray) children = procfs_children(search->pid, tid);
    struct task_stat stat;
    for (unsigned index = 0; index < children->len; index++)
        search->found |=
            procfs_stat(g_array_index(children, pid_t, index), &stat) && stat.exit_signal == 0;
}

bool sanitizer_is_checking(const struct task_directory *directory, pid_t pid)
{
    struct search search = {.pid = pid};
    task_directory_list(directory, 0, look_for_checker, &search);
    return search.found;
}
