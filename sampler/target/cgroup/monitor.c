#include "sampler/target/cgroup/monitor.h"

#include "sampler/target/cgroup/cgroup.h"
#include "sampler/target/procfs/text.h"

enum {
    /* Each reading checks this many processes, round robin, for a move to another cgroup. */
    CHECKS_PER_READING = 16
};

/* The cgroups that some processes share. */
struct group {
    char *key;          /* their paths */
    struct cgroup *cpu; /* either may be NULL */
    struct cgroup *cpuset;
    unsigned members;
    bool had_quota;
    unsigned cpuset_cores; /* 0 unless that is a limit */
    bool has_changed;
};

/* A recorded process. */
struct member {
    uint64_t process;
    pid_t pid;
    struct group *group; /* NULL until it is known */
    bool is_recorded;
    GList link;
};

/* A cgroup that has been read, as a group's own or as an ancestor. */
struct level {
    uint64_t read_at_us;
    bool has_quota;
    struct throttling throttling;
};

struct cgroup_monitor {
    const char *procfs;
    unsigned machine_cores;
    struct record_sink sink;
    GHashTable *members; /* by process number */
    GQueue check_queue;
    GHashTable *groups;         /* by key */
    GHashTable *levels;         /* by path, those that the latest reading has included */
    GHashTable *earlier_levels; /* those of the reading before, while another is made */
};

static void group_destroy(void *pointer)
{
    struct group *group = pointer;
    cgroup_destroy(group->cpu);
    cgroup_destroy(group->cpuset);
    g_free(group->key);
    g_free(group);
}

struct cgroup_monitor *cgroup_monitor_create(const char *procfs, unsigned machine_cores,
                                             struct record_sink sink)
{
    struct cgroup_monitor monitor = {
        .procfs = procfs,
        .machine_cores = machine_cores,
        .sink = sink,
        .members = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, group_destroy),
        .levels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .earlier_levels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return g_memdup2(&monitor, sizeof monitor);
}

void cgroup_monitor_destroy(struct cgroup_monitor *monitor)
{
    g_hash_table_unref(monitor->members);
    g_hash_table_unref(monitor->groups);
    g_hash_table_unref(monitor->levels);
    g_hash_table_unref(monitor->earlier_levels);
    g_free(monitor);
}

/* The counts restart from 0 when a cgroup is recreated under the same path. */
static uint64_t increase(uint64_t before, uint64_t now)
{
    return now - MIN(before, now);
}

static void record_quota(const struct cgroup_monitor *monitor, const char *path,
                         struct cpu_quota quota, const struct level *before,
                         const struct level *now)
{
    uint64_t periods = increase(before->throttling.periods, now->throttling.periods);
    uint64_t throttled =
        increase(before->throttling.throttled_periods, now->throttling.throttled_periods);
    struct record record = {
        RECORD_QUOTA,
        .quota = {
            .span_us = now->read_at_us - before->read_at_us,
            .path = path,
            .quota_us = quota.quota_us,
            .period_us = quota.period_us,
            .periods = MAX(periods, throttled),
            .throttled_periods = throttled,
            .throttled_us = increase(before->throttling.throttled_us, now->throttling.throttled_us),
        }};
    monitor->sink.accept(monitor->sink.context, &record);
}

/* Returns whether it has a quota. */
static bool read_level(struct cgroup_monitor *monitor, const struct cgroup *cgroup, unsigned number,
                       uint64_t now_us)
{
    g_autofree char *path = cgroup_path(cgroup, number);
    const struct level *known = g_hash_table_lookup(monitor->levels, path);
    if (known)
        return known->has_quota;
    const struct level *before = g_hash_table_lookup(monitor->earlier_levels, path);
    struct level now = {.read_at_us = now_us};
    struct cpu_quota quota;
    now.has_quota = cgroup_read_quota(cgroup, number, &quota) &&
                    cgroup_read_throttling(cgroup, number, &now.throttling);
    if (now.has_quota && before && before->has_quota && now_us > before->read_at_us)
        record_quota(monitor, path, quota, before, &now);
    g_hash_table_insert(monitor->levels, g_steal_pointer(&path), g_memdup2(&now, sizeof now));
    return now.has_quota;
}

static void read_group(struct cgroup_monitor *monitor, struct group *group, uint64_t now_us)
{
    bool has_quota = false;
    for (unsigned level = 0; group->cpu && level < cgroup_levels(group->cpu); level++)
        has_quota |= read_level(monitor, group->cpu, level, now_us);
    group->has_changed = has_quota && !group->had_quota;
    group->had_quota |= has_quota;
    unsigned cores = group->cpuset ? cgroup_read_cpuset(group->cpuset) : 0;
    cores = cores < monitor->machine_cores ? cores : 0;
    if (cores == group->cpuset_cores || !cgroup_is_there(group->cpuset))
        return;
    group->cpuset_cores = cores;
    group->has_changed = true;
}

static void record_member(const struct cgroup_monitor *monitor, struct member *member)
{
    const struct group *group = member->group;
    member->is_recorded |= group->had_quota || group->cpuset_cores;
    g_autofree char *path = group->had_quota ? cgroup_path(group->cpu, 0) : NULL;
    struct record record = {RECORD_CGROUP,
                            .cgroup = {member->process, path ?: "", group->cpuset_cores}};
    if (member->is_recorded)
        monitor->sink.accept(monitor->sink.context, &record);
}

static char *read_key(const struct cgroup_monitor *monitor, pid_t pid)
{
    g_autofree char *text = cgroup_read_procfs(monitor->procfs, pid, "cgroup");
    g_autofree char *cpu = parse_cgroup_path(text, "cpu", &(bool){false});
    g_autofree char *cpuset = parse_cgroup_path(text, "cpuset", &(bool){false});
    return g_strconcat(cpu ?: "", "\n", cpuset ?: "", NULL);
}

/* In v1 a thread that exits shows the root as its cgroup. */
static bool is_exiting(const struct cgroup_monitor *monitor, pid_t pid)
{
    g_autofree char *text = cgroup_read_procfs(monitor->procfs, pid, "stat");
    struct task_stat stat;
    return !parse_stat(text, &stat) || stat.exiting || task_has_exited(&stat);
}

static struct group *add_group(struct cgroup_monitor *monitor, const char *key, pid_t pid,
                               uint64_t now_us)
{
    struct group *group = g_new(struct group, 1);
    *group = (struct group){g_strdup(key), cgroup_find(monitor->procfs, pid, "cpu"),
                            .cpuset = cgroup_find(monitor->procfs, pid, "cpuset")};
    g_hash_table_insert(monitor->groups, group->key, group);
    read_group(monitor, group, now_us);
    return group;
}

static void check_member(struct cgroup_monitor *monitor, struct member *member, uint64_t now_us)
{
    g_autofree char *key = read_key(monitor, member->pid);
    struct group *group = g_hash_table_lookup(monitor->groups, key);
    if ((group && group == member->group) || is_exiting(monitor, member->pid))
        return;
    if (member->group)
        member->group->members--;
    member->group = group ?: add_group(monitor, key, member->pid, now_us);
    member->group->members++;
    record_member(monitor, member);
}

void cgroup_monitor_add(struct cgroup_monitor *monitor, uint64_t process, pid_t pid,
                        uint64_t now_us)
{
    struct member *member = g_hash_table_lookup(monitor->members, (void *)process);
    if (!member) {
        member = g_new(struct member, 1);
        *member = (struct member){process, pid, .link.data = member};
        g_hash_table_insert(monitor->members, (void *)process, member);
        g_queue_push_tail_link(&monitor->check_queue, &member->link);
    }
    check_member(monitor, member, now_us);
}

void cgroup_monitor_remove(struct cgroup_monitor *monitor, uint64_t process)
{
    struct member *member = g_hash_table_lookup(monitor->members, (void *)process);
    if (!member)
        return;
    if (member->group)
        member->group->members--;
    g_queue_unlink(&monitor->check_queue, &member->link);
    g_hash_table_remove(monitor->members, (void *)process);
}

/* A cgroup that was found through a process's own mounts is out of reach once that has exited. */
static void find_again_if_lost(const struct cgroup_monitor *monitor, struct cgroup **cgroup,
                               pid_t pid, const char *controller)
{
    if (!*cgroup || cgroup_is_there(*cgroup))
        return;
    struct cgroup *found = cgroup_find(monitor->procfs, pid, controller);
    if (found && !is_exiting(monitor, pid)) {
        cgroup_destroy(*cgroup);
        *cgroup = g_steal_pointer(&found);
    }
    cgroup_destroy(found);
}

static void check_some_members(struct cgroup_monitor *monitor, uint64_t now_us)
{
    const struct group *checked = NULL;
    for (unsigned count = MIN(monitor->check_queue.length, CHECKS_PER_READING); count > 0;
         count--) {
        struct member *member = g_queue_pop_head_link(&monitor->check_queue)->data;
        g_queue_push_tail_link(&monitor->check_queue, &member->link);
        check_member(monitor, member, now_us);
        if (!member->group || member->group == checked)
            continue;
        checked = member->group;
        find_again_if_lost(monitor, &member->group->cpu, member->pid, "cpu");
        find_again_if_lost(monitor, &member->group->cpuset, member->pid, "cpuset");
    }
}

void cgroup_monitor_read(struct cgroup_monitor *monitor, uint64_t now_us)
{
    GHashTable *empty = monitor->earlier_levels;
    monitor->earlier_levels = monitor->levels;
    monitor->levels = empty;
    check_some_members(monitor, now_us);
    bool has_changed = false;
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, monitor->groups);
    for (struct group *group; g_hash_table_iter_next(&groups, NULL, (void **)&group);) {
        read_group(monitor, group, now_us);
        has_changed |= group->has_changed;
        if (group->members == 0)
            g_hash_table_iter_remove(&groups);
    }
    for (GList *link = monitor->check_queue.head; has_changed && link; link = link->next) {
        struct member *member = link->data;
        if (member->group && member->group->has_changed)
            record_member(monitor, member);
    }
    g_hash_table_remove_all(monitor->earlier_levels);
}
