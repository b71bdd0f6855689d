#include "symbolize/profile/cpu_limits.h"

#include <string.h>

#include "lib/base/compare.h"
#include "symbolize/profile/kernel_counts.h"

/* A process with less of the CPU time, such as a launcher outside the cgroup, does not count. */
static const double BUSY_PROCESS_SHARE = 0.01;
/* A quota's records begin and end a little within its time. */
static const double ALL_THE_TIME = 0.8;

struct known_quota {
    struct quota_use use;
    uint64_t reached_unix_us; /* the end of the rows so far */
    bool is_counted;
};

static int compare_quotas(const void *left_pointer, const void *right_pointer,
                          void *unused G_GNUC_UNUSED)
{
    const struct quota_use *left = left_pointer, *right = right_pointer;
    return COMPARE((uintptr_t)left->host, (uintptr_t)right->host)
               ?: strcmp(left->path, right->path);
}

static uint64_t end_unix_us(const struct profile *profile, struct counted_span span)
{
    const struct profile_recording *recording = profile_recording(profile, span.recording);
    return recording->start.unix_time_us - recording->skipped_us + span.end_us;
}

static int compare_ends(const void *left, const void *right, void *profile)
{
    uint64_t left_us = end_unix_us(profile, ((const struct quota_row *)left)->span);
    uint64_t right_us = end_unix_us(profile, ((const struct quota_row *)right)->span);
    return COMPARE(left_us, right_us);
}

/* Several recordings can have read one cgroup at the same time, which counts once. */
static void add_row(struct known_quota *known, const struct profile *profile,
                    const struct quota_row *row)
{
    const struct record_quota *counts = &row->counts;
    struct counted_span fresh = row->span;
    fresh.span_us = MIN(fresh.span_us, end_unix_us(profile, fresh) - known->reached_unix_us);
    double span_us = share_in_range(profile, fresh) * (double)fresh.span_us;
    if (span_us == 0)
        return;
    known->reached_unix_us = end_unix_us(profile, fresh);
    struct quota_use *use = &known->use;
    double share = span_us / (double)counts->span_us;
    double cores = (double)counts->quota_us / (double)counts->period_us;
    use->span_us += span_us;
    use->cores += (cores - use->cores) * (span_us / use->span_us);
    use->periods += share * (double)counts->periods;
    use->throttled_periods += share * (double)counts->throttled_periods;
    use->throttled_us += share * (double)counts->throttled_us;
}

static GTree *add_up_quotas(const struct profile *profile)
{
    GTree *quotas = g_tree_new_full(compare_quotas, NULL, NULL, g_free);
    g_autoptr(GArray) rows = g_array_copy(profile->quotas);
    g_array_sort_with_data(rows, compare_ends, (void *)profile);
    for (unsigned index = 0; index < rows->len; index++) {
        const struct quota_row *row = &g_array_index(rows, struct quota_row, index);
        struct known_quota first = {.use.host =
                                        profile_recording(profile, row->span.recording)->start.host,
                                    .use.path = row->counts.path};
        struct known_quota *known = g_tree_lookup(quotas, &first);
        if (!known) {
            known = g_memdup2(&first, sizeof first);
            g_tree_insert(quotas, known, known);
        }
        add_row(known, profile, row);
    }
    return quotas;
}

/* False at the top. For a cgroup outside the recorder's cgroup namespace, the top is a "..". */
static bool cut_to_parent(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || !slash[1] || g_str_equal(slash, "/.."))
        return false;
    slash[slash == path] = '\0';
    return true;
}

static void count_throttler(struct cpu_limits *limits, struct known_quota *known)
{
    if (known->is_counted || whole_count(known->use.throttled_periods) == 0)
        return;
    known->is_counted = true;
    limits->throttler_count++;
    if (!limits->throttler || known->use.throttled_us > limits->throttler->throttled_us)
        limits->throttler = &known->use;
}

/* The process was in the row's cgroup for some of the range. */
static void apply_row(struct cpu_limits *limits, const struct profile *profile,
                      const struct cgroup_row *row, struct process_limits *process)
{
    g_autofree char *path = g_strdup(row->cgroup.path);
    struct quota_use key = {profile_recording(profile, row->span.recording)->start.host,
                            .path = path};
    *process = (struct process_limits){.cpuset_cores = row->cgroup.cpuset_cores};
    for (unsigned level = 0;
         level < RECORD_MAX_CGROUP_LEVELS && (level == 0 || cut_to_parent(path)); level++) {
        struct known_quota *known = g_tree_lookup(limits->quotas, &key);
        if (!known || known->use.span_us == 0)
            continue;
        count_throttler(limits, known);
        process->outermost = &known->use;
        if (!process->tightest || known->use.cores <= process->tightest->cores)
            process->tightest = &known->use;
    }
}

void cpu_limits_init(struct cpu_limits *limits, const struct profile *profile)
{
    *limits = (struct cpu_limits){g_new0(struct process_limits, profile->processes->len),
                                  .quotas = add_up_quotas(profile)};
    g_autofree bool *is_open = g_new0(bool, profile->processes->len);
    g_autofree bool *has_last = g_new0(bool, profile->processes->len);
    for (uint32_t number = 1; number < profile->threads->len; number++)
        is_open[profile_thread(profile, number)->process] |=
            !profile_thread(profile, number)->left_out;
    for (unsigned index = profile->cgroups->len; index-- > 0;) {
        const struct cgroup_row *row = &g_array_index(profile->cgroups, struct cgroup_row, index);
        const struct profile_recording *recording = profile_recording(profile, row->span.recording);
        uint32_t process = row->cgroup.process;
        if (!is_open[process] || row->span.end_us > recording->skipped_us + recording->duration_us)
            continue;
        struct process_limits earlier;
        apply_row(limits, profile, row, has_last[process] ? &earlier : &limits->processes[process]);
        has_last[process] = true;
        is_open[process] = row->span.end_us > recording->skipped_us;
    }
}

void cpu_limits_deinit(struct cpu_limits *limits)
{
    g_free(limits->processes);
    g_tree_unref(limits->quotas);
}

/* By process. Free it with g_free. */
static bool *find_busy_processes(const struct profile *profile)
{
    g_autofree double *cpu_us = g_new0(double, profile->processes->len);
    double most_us = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        double *own_us = &cpu_us[profile_thread(profile, sample->thread)->process];
        *own_us += (double)sample->weight_us[MODE_CPU];
        most_us = MAX(most_us, *own_us);
    }
    bool *busy = g_new0(bool, profile->processes->len);
    for (uint32_t number = 1; number < profile->processes->len; number++)
        busy[number] = cpu_us[number] >= BUSY_PROCESS_SHARE * most_us;
    return busy;
}

static double mean_cores(const struct quota_use *use, double elapsed_us, unsigned cores)
{
    double share = use->span_us >= ALL_THE_TIME * elapsed_us ? 1 : use->span_us / elapsed_us;
    return share * MIN(use->cores, cores) + (1 - share) * cores;
}

double cpu_limits_allowed_cores(const struct cpu_limits *limits, const struct profile *profile,
                                unsigned cores)
{
    g_autofree bool *busy = find_busy_processes(profile);
    g_autoptr(GHashTable) tightest = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) outermost = g_hash_table_new(NULL, NULL);
    double elapsed_us = (double)profile_elapsed_us(profile), by_tightest = 0, by_outermost = 0;
    for (uint32_t number = 1; number < profile->processes->len; number++) {
        const struct process_limits *process = &limits->processes[number];
        if (!busy[number])
            continue;
        if (!process->tightest)
            return cores;
        if (g_hash_table_add(tightest, (void *)process->tightest))
            by_tightest += mean_cores(process->tightest, elapsed_us, cores);
        if (g_hash_table_add(outermost, (void *)process->outermost))
            by_outermost += mean_cores(process->outermost, elapsed_us, cores);
    }
    return by_tightest > 0 ? MIN(MIN(by_tightest, by_outermost), cores) : cores;
}

struct steal_time steal_time_measure(const struct profile *profile)
{
    g_autofree struct steal_time *times = g_new0(struct steal_time, profile->recordings->len);
    for (unsigned index = 0; index < profile->steals->len; index++) {
        const struct steal_row *row = &g_array_index(profile->steals, struct steal_row, index);
        double share = share_in_range(profile, row->span);
        times[row->span.recording].steal_us += share * (double)row->counts.steal_us;
        times[row->span.recording].busy_us += share * (double)row->counts.busy_us;
    }
    struct steal_time worst = {0};
    for (uint32_t number = 1; number < profile->recordings->len; number++)
        worst = times[number].steal_us > worst.steal_us ? times[number] : worst;
    return worst;
}
