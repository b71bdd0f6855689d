#include "sampler/tracer/stop/sanitizer.h"

#include <string.h>

#include "sampler/target/procfs/process.h"

/* A program with AddressSanitizer may have no library for it. But its first shadow memory always
 * ends at the same address: one on x86-64, and another on AArch64. */
bool sanitizer_is_mapped(const char *maps)
{
    return strstr(maps, "7fff7000-8fff7000 ") || strstr(maps, "000-1200000000 rw-p ") ||
           strstr(maps, "/liblsan");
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
