#include "sampler/tracer/kin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "sampler/procfs/process.h"

enum {
    /* An id is given out a moment before its process is in its parent's list. */
    BIRTH_TICKS = 2,
    /* Lists are read this often even if no id was given out: a container may fake that file. */
    DISTRUST_TICKS = 16,
};

void kin_init(struct kin *kin)
{
    *kin = (struct kin){getppid(), .load_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
}

static bool may_have_births(const struct kin *kin, const struct roster *roster)
{
    return roster->follows_children && (roster->ticks - kin->last_birth_tick < BIRTH_TICKS ||
                                        roster->ticks % DISTRUST_TICKS == 0);
}

static void adopt_children(const struct kin *kin, struct roster *roster, pid_t parent, pid_t tid)
{
    g_autoptr(GArray) children = procfs_children(parent, tid);
    for (unsigned index = 0; index < children->len; index++) {
        pid_t pid = g_array_index(children, pid_t, index);
        struct task_stat stat;
        /* A clone that sends no signal at its exit is a helper of its parent's, such as a leak
         * check. */
        if (pid != kin->recorder && pid != roster->command_pid &&
            !roster_find_process(roster, pid) && procfs_stat(pid, &stat) && stat.exit_signal != 0 &&
            (!stat.exiting || stat.threads > 1))
            roster_add_process(roster, pid, roster->ticks > 1 || roster->command_pid, false);
    }
}

void kin_begin_tick(struct kin *kin, struct roster *roster)
{
    if (!roster->follows_children)
        return;
    char text[128] = "";
    const char *last_word =
        pread(kin->load_file, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    int64_t last_id = last_word ? strtoll(last_word, NULL, 10) : 0;
    if (last_id != kin->last_id || last_id == 0)
        kin->last_birth_tick = roster->ticks;
    kin->last_id = last_id;
    if (roster->command_pid && may_have_births(kin, roster))
        adopt_children(kin, roster, getpid(), getpid());
}

void kin_discover(const struct kin *kin, struct roster *roster, struct process *process,
                  bool has_run)
{
    process->may_have_forked |= has_run;
    if (!process->may_have_forked || !may_have_births(kin, roster))
        return;
    process->may_have_forked = false;
    /* The children of a thread that has exited, perhaps unseen, go to the main one while it lives.
     */
    bool has_main_thread = roster_find_thread(roster, process->pid) != NULL;
    for (unsigned index = 0; index < process->threads->len; index++) {
        struct thread *thread = process->threads->pdata[index];
        if (thread->may_have_forked || thread->task.tid == process->pid || !has_main_thread)
            adopt_children(kin, roster, process->pid, thread->task.tid);
        thread->may_have_forked = false;
    }
}

static void add_children(GArray *pids, GHashTable *seen, pid_t pid)
{
    g_autoptr(GArray) children = procfs_children(pid, pid);
    for (unsigned index = 0; index < children->len; index++)
        if (g_hash_table_add(seen, GINT_TO_POINTER(g_array_index(children, pid_t, index))))
            g_array_append_val(pids, g_array_index(children, pid_t, index));
}

GArray *kin_list_descendants(const struct roster *roster)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned index = 0; index < roster->processes->len; index++) {
        const struct process *process = roster->processes->pdata[index];
        if (!process->ended && g_hash_table_add(seen, GINT_TO_POINTER(process->pid)))
            g_array_append_val(pids, process->pid);
    }
    g_hash_table_add(seen, GINT_TO_POINTER(getppid()));
    add_children(pids, seen, getpid());
    for (unsigned index = 0; index < pids->len; index++)
        add_children(pids, seen, g_array_index(pids, pid_t, index));
    return pids;
}

void kin_find_survivors(const GArray *descendants, struct survivors *survivors)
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
