#include "tests/bench/harness/comparison.h"

#include <math.h>

#include "tests/bench/harness/csv.h"
#include "tests/bench/harness/perf.h"
#include "tests/bench/harness/running_samples.h"

#define PERF_RECORDING "perf.rec"

enum {
    CPU_MS = 30000, /* 3,000 samples, at which 3 points are 3.3 standard errors or more */
    LONGEST_MS = 60000,
    LOOK_INTERVAL_US = 250000,
    HOTTEST = 10,
    LIMIT_POINTS = 3,
};

static const double NOTABLE_PERCENT = 0.5;

double share_of(const struct cpu_shares *shares, const char *function)
{
    const double *percent = g_hash_table_lookup(shares->functions, function);
    return percent ? *percent : 0;
}

static GHashTable *read_functions(const char *path)
{
    struct cpu_shares shares = {g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free), 0};
    g_autoptr(GPtrArray) owners = g_ptr_array_new(); /* the real function at each depth */
    struct csv tree = csv_report(path, ARGUMENTS("--view", "tree", "--threshold", "0"));
    while (csv_next(&tree)) {
        const char *name = csv_text(&tree, "function");
        g_ptr_array_set_size(owners, (int)csv_value(&tree, "depth") - 1);
        if (g_str_equal(csv_text(&tree, "inlined"), "true") || g_str_equal(name, "[page fault]"))
            name = owners->len > 0 ? owners->pdata[owners->len - 1] : name;
        g_ptr_array_add(owners, (char *)name);
        double percent = share_of(&shares, name) + 100 * csv_value(&tree, "self_share");
        g_hash_table_insert(shares.functions, (char *)name, g_memdup2(&percent, sizeof percent));
    }
    return shares.functions;
}

static double read_kernel_percent(const char *path)
{
    double kernel_us = 0, total_us = 0;
    for (struct csv rows = csv_report(path, ARGUMENTS("--view", "functions")); csv_next(&rows);) {
        kernel_us += csv_value(&rows, "self_kernel_us");
        total_us += csv_value(&rows, "self_us");
    }
    return 100 * kernel_us / total_us;
}

static void await_cpu_time(const pid_t *pids)
{
    int64_t enough_ns = cpu_time_ns(pids) + scaled(CPU_MS) * NS_PER_MS;
    int64_t deadline_ns = monotonic_ns() + scaled(LONGEST_MS) * NS_PER_MS;
    while (cpu_time_ns(pids) < enough_ns && monotonic_ns() < deadline_ns)
        g_usleep(LOOK_INTERVAL_US);
}

static void note_samples(struct table *table)
{
    struct running_samples samples = read_running_samples(RECORDING);
    struct sampling_totals totals = read_facts(RECORDING).totals;
    if (totals.dropped_ticks > totals.ticks / 100)
        table_add_note(table, "%ju ticks were taken, and %ju dropped", (uintmax_t)totals.ticks,
                       (uintmax_t)totals.dropped_ticks);
    table_add_note(table, "%ju running samples, %ju from another core; shares are ±%.1f points",
                   (uintmax_t)samples.count, (uintmax_t)samples.is_remote,
                   1.96 * 50 / sqrt((double)samples.count));
}

struct comparison record_beside_perf(struct table *table, const struct child *target,
                                     const char *const *program)
{
    const pid_t *pids = process_family(target->pid);
    const char *obstacle = perf_obstacle();
    struct child *perf = obstacle ? NULL : perf_start(NULL, PERF_USER_ADDRESSES);
    int64_t before_ns = cpu_time_ns(pids);
    struct child *recorder =
        start_joined(program, ARGUMENTS("record", "-q", "-p", target->pid_text));
    await_cpu_time(pids);
    end_recorder(recorder);
    double used_ns = (double)(cpu_time_ns(pids) - before_ns);
    struct comparison comparison = {0};
    if (perf) {
        perf_end(perf);
        struct perf_totals totals = perf_convert(pids, RECORDING, PERF_RECORDING);
        comparison.perf =
            (struct cpu_shares){read_functions(PERF_RECORDING), totals.kernel_percent};
        table_add_note(table, "%.1f s of CPU time, of which perf's samples stand for %.0f%%",
                       used_ns / NS_PER_S, 100 * totals.cpu_ns / used_ns);
    } else {
        table_add_skip(table, obstacle);
    }
    comparison.ours =
        (struct cpu_shares){read_functions(RECORDING), read_kernel_percent(RECORDING)};
    note_samples(table);
    return comparison;
}

static int hotter_first(const void *left, const void *right, void *shares)
{
    double difference = share_of(shares, right) - share_of(shares, left);
    return (difference > 0) - (difference < 0);
}

static void add_hottest(GPtrArray *names, const struct cpu_shares *shares)
{
    g_autoptr(GList) all = g_list_sort_with_data(g_hash_table_get_keys(shares->functions),
                                                 hotter_first, (void *)shares);
    unsigned count = 0;
    for (GList *name = all; name && count++ < HOTTEST; name = name->next)
        if (!g_ptr_array_find_with_equal_func(names, name->data, g_str_equal, NULL))
            g_ptr_array_add(names, name->data);
}

void compare_functions(struct table *table, const struct comparison *comparison)
{
    if (!comparison->perf.functions)
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    add_hottest(names, &comparison->perf);
    add_hottest(names, &comparison->ours);
    g_autoptr(GString) list = g_string_new(NULL);
    struct figure worst = {NULL, "%", 0, "perf", 0, WITHIN_POINTS, LIMIT_POINTS};
    for (unsigned index = 0; index < names->len; index++) {
        const char *name = names->pdata[index];
        double ours = share_of(&comparison->ours, name), theirs = share_of(&comparison->perf, name);
        if (MAX(ours, theirs) >= NOTABLE_PERCENT)
            g_string_append_printf(list, "; %s %.1f, %.1f", name, ours, theirs);
        if (fabs(ours - theirs) >= fabs(worst.ours - worst.theirs)) {
            worst.work = scratch_printf("furthest off: %.26s", name);
            worst.ours = ours;
            worst.theirs = theirs;
        }
    }
    table_add(table, worst);
    table_add_note(table, "percent by stopframe, by perf%s", list->str);
}

void compare_kernel_time(struct table *table, const struct comparison *comparison)
{
    if (comparison->perf.functions)
        table_add(table,
                  (struct figure){"kernel time; the rest is user time", "%",
                                  comparison->ours.kernel_percent, "perf",
                                  comparison->perf.kernel_percent, WITHIN_POINTS, LIMIT_POINTS});
}
