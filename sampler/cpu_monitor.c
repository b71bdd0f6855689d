#include "sampler/cpu_monitor.h"

#include <unistd.h>

#include "sampler/target/cgroup/monitor.h"
#include "sampler/target/steal.h"

/* A reading is made only when a RECORD_COST passes, so these are a little under multiples of its
 * period. */
enum {
    CGROUP_INTERVAL_US = 190000,
    STEAL_INTERVAL_US = 950000, /* /proc/stat takes milliseconds on a large machine */
};

struct cpu_monitor {
    struct record_sink sink;
    struct cgroup_monitor *cgroups;
    struct steal_meter steal;
    uint64_t clock_us;
    uint64_t next_cgroups_us;
    uint64_t next_steal_us;
};

static void read_cgroups(struct cpu_monitor *monitor)
{
    monitor->next_cgroups_us = monitor->clock_us + CGROUP_INTERVAL_US;
    cgroup_monitor_read(monitor->cgroups, monitor->clock_us);
}

static void read_steal(struct cpu_monitor *monitor)
{
    monitor->next_steal_us = monitor->clock_us + STEAL_INTERVAL_US;
    g_autofree char *text = NULL;
    struct record record = {.type = RECORD_STEAL};
    if (g_file_get_contents("/proc/stat", &text, NULL, NULL) &&
        steal_meter_add(&monitor->steal, text, monitor->clock_us, &record.steal))
        monitor->sink.accept(monitor->sink.context, &record);
}

struct cpu_monitor *cpu_monitor_create(struct record_sink sink)
{
    struct cpu_monitor *monitor = g_new0(struct cpu_monitor, 1);
    monitor->sink = sink;
    monitor->cgroups = cgroup_monitor_create("/proc", MAX(sysconf(_SC_NPROCESSORS_ONLN), 0), sink);
    read_steal(monitor);
    return monitor;
}

void cpu_monitor_destroy(struct cpu_monitor *monitor)
{
    cgroup_monitor_destroy(monitor->cgroups);
    g_free(monitor);
}

/* A file of a series ends just after a RECORD_COST, so readings go before that. */
void cpu_monitor_add(struct cpu_monitor *monitor, const struct record *record, bool is_late)
{
    enum record_type type = record->type;
    bool is_edge = type == RECORD_PAUSE || type == RECORD_RESUME || type == RECORD_END;
    bool is_chance = type == RECORD_COST && !is_late;
    if (is_edge || (is_chance && monitor->clock_us >= monitor->next_cgroups_us))
        read_cgroups(monitor);
    if (is_edge || (is_chance && monitor->clock_us >= monitor->next_steal_us))
        read_steal(monitor);
    monitor->sink.accept(monitor->sink.context, record);
    if (type == RECORD_TICK)
        monitor->clock_us += record->tick.elapsed_us;
    else if (type == RECORD_PROCESS)
        cgroup_monitor_add(monitor->cgroups, record->process.process, (pid_t)record->process.pid,
                           monitor->clock_us);
    else if (type == RECORD_PROCESS_END)
        cgroup_monitor_remove(monitor->cgroups, record->process_end.process);
}
