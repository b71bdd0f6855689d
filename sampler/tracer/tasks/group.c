#include "sampler/tracer/tasks/group.h"

#include "lib/base/clock.h"
#include "lib/base/compare.h"
#include "sampler/target/cgroup/members.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/isolation.h"
#include "sampler/tracer/tasks/exits.h"

#define LONGEST_SPACING_NS NS_PER_S

enum {
    /* Listings take at most one part in this many of a core. */
    LISTING_SPACING = 100,
    /* One listing can miss a process that moves between two folders meanwhile. */
    ABSENCES_TO_LEAVE = 2,
    /* A process gets its time of birth a moment before it is in its group's list. */
    BIRTH_TICKS = 2,
    MAX_ANCESTORS = 1000,
};

struct arrival {
    pid_t pid, parent_pid;
    uint64_t start_ticks;
};

void group_init(struct group *group, const struct sampler_options *options)
{
    *group = (struct group){options->cgroup, getppid(), options->left_out,
                            .ignored = g_hash_table_new(NULL, NULL)};
}

static bool descends_from(const struct task_table *table, pid_t pid, pid_t ancestor)
{
    struct task_stat stat;
    for (unsigned count = 0; count < MAX_ANCESTORS && pid != ancestor; count++) {
        if (task_table_find_process(table, pid) || !procfs_stat(pid, &stat))
            return false;
        pid = stat.parent_pid;
    }
    return pid == ancestor;
}

/* It looks twice, since an ancestor may exit just as it is read. */
static bool is_left_out(const struct group *group, const struct task_table *table, pid_t pid)
{
    bool is_descendant = false;
    for (unsigned looks = 0; looks < 2 && group->left_out && !is_descendant; looks++)
        is_descendant = descends_from(table, pid, group->left_out);
    return is_descendant || pid == group->recorder || pid == getpid();
}

/* A clone that sends no signal at its exit is a helper of its parent's, such as a leak check. */
static enum member_kind examine(pid_t pid, struct task_stat *stat)
{
    enum member_kind kind = cgroup_member_kind(pid, stat);
    if (kind == MEMBER_PROGRAM && g_str_equal(stat->name, TRACER_NAME))
        return MEMBER_STOPFRAME;
    return kind == MEMBER_PROGRAM && stat->exit_signal == 0 ? MEMBER_EXITING : kind;
}

/* The time that an older process used before it joined is not the group's. */
static struct process *add(const struct group *group, struct task_table *table,
                           struct arrival arrival)
{
    bool newborn = group->was_listed && arrival.start_ticks + BIRTH_TICKS >= group->listed_ticks;
    return task_table_add_process(table, arrival.pid, newborn,
                                  !task_table_find_process(table, arrival.parent_pid));
}

/* Parents come before their children. */
static int compare_births(const void *first, const void *second)
{
    const struct arrival *one = first, *other = second;
    return COMPARE(one->start_ticks, other->start_ticks) ?: COMPARE(one->pid, other->pid);
}

/* A process of stopframe's is examined again each time, since it may be about to launch a
 * command. */
static void add_arrivals(struct group *group, struct task_table *table,
                         const struct group_listing *listing)
{
    g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(struct arrival));
    g_autoptr(GHashTable) ignored_before = group->ignored;
    group->ignored = g_hash_table_new(NULL, NULL);
    unsigned hidden = listing->hidden;
    for (unsigned index = 0; index < listing->pids->len; index++) {
        pid_t pid = g_array_index(listing->pids, pid_t, index);
        if (task_table_find_process(table, pid))
            continue;
        struct task_stat stat;
        bool is_ignored = g_hash_table_contains(ignored_before, GINT_TO_POINTER(pid)) ||
                          is_left_out(group, table, pid);
        enum member_kind kind = is_ignored ? MEMBER_STOPFRAME : examine(pid, &stat);
        hidden += kind == MEMBER_HIDDEN;
        if (is_ignored || kind == MEMBER_KERNEL_THREAD)
            g_hash_table_add(group->ignored, GINT_TO_POINTER(pid));
        else if (kind == MEMBER_PROGRAM)
            g_array_append_vals(arrivals, &(struct arrival){pid, stat.parent_pid, stat.start_ticks},
                                1);
    }
    group->most_hidden = MAX(group->most_hidden, hidden);
    g_array_sort(arrivals, compare_births);
    for (unsigned index = 0; index < arrivals->len; index++) {
        struct process *process = add(group, table, g_array_index(arrivals, struct arrival, index));
        if (process)
            process->group.is_news_to_parent = true;
        outbox_send_if_large(table->outbox);
    }
}

/* A process that exits is out of the list too, before it is a zombie. */
static void drop_leavers(struct task_table *table, const struct group_listing *listing)
{
    for (unsigned index = table->processes->len; index-- > 0;) {
        struct process *process = table->processes->pdata[index];
        bool is_absent = !process->ended && !group_listing_has(listing, process->pid);
        process->group.absences = is_absent ? process->group.absences + 1 : 0;
        struct task_stat stat;
        if (process->group.absences < ABSENCES_TO_LEAVE ||
            cgroup_member_kind(process->pid, &stat) == MEMBER_EXITING ||
            task_directory_count(process->directory) == 0)
            continue;
        outbox_log(table->outbox, "process %d has left the control group", process->pid);
        exits_drop_process(table, process);
    }
}

void group_begin_tick(struct group *group, struct task_table *table)
{
    if (!group->cgroup || monotonic_ns() < group->next_listing_ns)
        return;
    uint64_t now_ticks = clock_read_ns(CLOCK_BOOTTIME) / procfs_tick_ns();
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct group_listing listing = control_group_list(group->cgroup);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    group->next_listing_ns = monotonic_ns() + MIN(cost_ns * LISTING_SPACING, LONGEST_SPACING_NS);
    table->lacked_descriptors |= listing.failure == EMFILE;
    if (!listing.failure)
        drop_leavers(table, &listing);
    add_arrivals(group, table, &listing);
    g_array_unref(listing.pids);
    group->was_listed = true;
    group->listed_ticks = now_ticks;
}

/* One that has exited no longer tells its group. It counts as its parent's, as its time would. */
void group_add_child(struct group *group, struct task_table *table, pid_t parent_pid, pid_t pid)
{
    struct process *parent = task_table_find_process(table, parent_pid);
    if (!parent || parent->group.has_outside_child)
        return;
    bool is_member = control_group_has(group->cgroup, pid);
    struct task_stat stat;
    enum member_kind kind = examine(pid, &stat);
    if (kind == MEMBER_EXITING)
        task_table_add_process(table, pid, true, false);
    else if (is_member && kind == MEMBER_PROGRAM)
        add(group, table, (struct arrival){pid, parent->pid, stat.start_ticks});
    else
        parent->group.has_outside_child = true;
}
