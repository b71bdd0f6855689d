#include "sampler/tracer/tasks/children.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"

#define YOUNG_CHILD_NS NS_PER_S

enum {
    NEWEST_CHILDREN = 4,
    /* An id is given out a moment before its process is in its parent's list. */
    BIRTH_TICKS = 2,
    /* Every so many ticks the tracer looks for orphans. It looks for new children too, if a
     * container fakes /proc/loadavg. */
    DISTRUST_TICKS = 16,
};

void children_init(struct children *children, struct group *group)
{
    *children = (struct children){group, getppid(),
                                  .load_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    struct statfs system;
    children->is_faked =
        fstatfs(children->load_file, &system) != 0 || system.f_type != PROC_SUPER_MAGIC;
}

static bool has_births_since(const struct children *children, uint64_t tick)
{
    return tick + 1 < children->last_birth_tick + BIRTH_TICKS;
}

static bool may_have_orphans(const struct children *children, const struct task_table *table)
{
    return has_births_since(children, table->ticks - 1) || table->ticks % DISTRUST_TICKS == 0;
}

/* Returns the newest, if that was born during the recording and is not known yet. Else 0. */
static pid_t adopt_children(struct children *children, struct task_table *table, pid_t parent,
                            pid_t tid)
{
    g_autoptr(GArray) pids = procfs_children(parent, tid);
    bool newborn = table->ticks > 1 || table->command_pid;
    pid_t newest = 0;
    for (unsigned index = 0; index < pids->len; index++) {
        pid_t pid = g_array_index(pids, pid_t, index);
        struct task_stat stat;
        struct process *known = task_table_find_process(table, pid);
        newest = newborn && (!known || known->group.is_news_to_parent) ? pid : 0;
        if (known)
            known->group.is_news_to_parent = false;
        children->highest_listed = MAX(children->highest_listed, pid);
        /* A child that has exited still tells its name, time and status until it is reaped. It
         * must count only once, which is certain for an id above all that were listed. */
        bool is_unseen = newborn && pid > children->highest_before_tick;
        /* A clone that sends no signal at its exit is a helper of its parent's, such as a leak
         * check. */
        if (pid == children->recorder || pid == table->command_pid || known ||
            !procfs_stat(pid, &stat) || stat.exit_signal == 0 ||
            (stat.exiting && stat.threads <= 1 && !is_unseen))
            continue;
        if (children->group->cgroup)
            group_add_child(children->group, table, parent, pid);
        else
            task_table_add_process(table, pid, newborn, false);
    }
    return newest;
}

void children_begin_tick(struct children *children, struct task_table *table)
{
    if (!table->follows_children)
        return;
    children->highest_before_tick = children->highest_listed;
    char text[128] = "";
    const char *last_word =
        pread(children->load_file, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    int64_t last_id = last_word ? strtoll(last_word, NULL, 10) : 0;
    if (last_id != children->last_id || last_id == 0 ||
        (children->is_faked && table->ticks % DISTRUST_TICKS == 0))
        children->last_birth_tick = table->ticks;
    children->last_id = last_id;
    if (table->command_pid && may_have_orphans(children, table))
        adopt_children(children, table, getpid(), getpid());
}

void children_discover(struct children *children, struct task_table *table, struct process *process)
{
    uint64_t listed_tick = process->children_tick;
    if (!table->follows_children || process->moved_tick <= listed_tick ||
        !may_have_orphans(children, table))
        return;
    process->children_tick = table->ticks;
    /* The children of a thread that has exited, perhaps unseen, go to the main one while it lives.
     */
    bool has_main_thread = task_table_find_thread(table, process->pid) != NULL;
    for (unsigned index = 0; index < process->threads->len; index++) {
        struct thread *thread = process->threads->pdata[index];
        bool may_have_forked = thread->poll.moved_tick > thread->children.listed_tick &&
                               has_births_since(children, thread->children.listed_tick);
        if (!may_have_forked && thread->task.tid != process->pid && has_main_thread)
            continue;
        thread->children.listed_tick = table->ticks;
        pid_t newest = adopt_children(children, table, process->pid, thread->task.tid);
        if (newest && newest != thread->children.newest)
            thread->children = (struct thread_children){newest, table->tick_ns, table->ticks};
    }
}

bool children_may_signal_soon(const struct thread *thread, int64_t now_ns)
{
    return thread->process->live_threads > 1 && thread->children.found_ns &&
           now_ns - thread->children.found_ns < YOUNG_CHILD_NS;
}

bool children_are_running(pid_t pid, pid_t tid)
{
    g_autoptr(GArray) children = procfs_children(pid, tid);
    struct task_stat stat;
    for (unsigned age = 1; age <= MIN(children->len, NEWEST_CHILDREN); age++)
        if (procfs_stat(g_array_index(children, pid_t, children->len - age), &stat) &&
            stat.state == 'R')
            return true;
    return false;
}

static void add_children(GArray *pids, GHashTable *seen, pid_t pid)
{
    g_autoptr(GArray) children = procfs_children(pid, pid);
    for (unsigned index = 0; index < children->len; index++)
        if (g_hash_table_add(seen, GINT_TO_POINTER(g_array_index(children, pid_t, index))))
            g_array_append_val(pids, g_array_index(children, pid_t, index));
}

GArray *children_list_descendants(const struct task_table *table)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned index = 0; index < table->processes->len; index++) {
        const struct process *process = table->processes->pdata[index];
        if (!process->ended && g_hash_table_add(seen, GINT_TO_POINTER(process->pid)))
            g_array_append_val(pids, process->pid);
    }
    g_hash_table_add(seen, GINT_TO_POINTER(getppid()));
    add_children(pids, seen, getpid());
    for (unsigned index = 0; index < pids->len; index++)
        add_children(pids, seen, g_array_index(pids, pid_t, index));
    return pids;
}

void children_find_survivors(const GArray *descendants, struct survivors *survivors)
{
    for (unsigned index = 0; index < descendants->len; index++) {
        pid_t pid = g_array_index(descendants, pid_t, index);
        struct task_stat stat;
        if (!procfs_stat(pid, &stat) || (stat.exiting && stat.threads <= 1) ||
            survivors->count++ >= SAMPLER_MAX_SURVIVORS)
            continue;
        survivors->pids[survivors->count - 1] = pid;
        g_strlcpy(survivors->names[survivors->count - 1], stat.name, sizeof *survivors->names);
    }
}
