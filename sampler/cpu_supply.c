#include "sampler/cpu_supply.h"

#include <unistd.h>

#include "sampler/target/cgroup/monitor.h"
#include "sampler/target/steal.h"

/* A reading is made only when a RECORD_COST passes, so these are a little under multiples of its
 * period. */
enum {
    CGROUP_INTERVAL_US = 190000,
    STEAL_INTERVAL_US = 950000, /* /proc/stat takes milliseconds on a large machine */
};

struct cpu_supply {
    struct record_sink sink;
    struct cgroup_monitor *cgroups;
    struct steal_meter steal;
    uint64_t clock_us;
    uint64_t next_cgroups_us;
    uint64_t next_steal_us;
};

static void read_cgroups(struct cpu_supply *supply)
{
    supply->next_cgroups_us = supply->clock_us + CGROUP_INTERVAL_US;
    cgroup_monitor_read(supply->cgroups, supply->clock_us);
}

static void read_steal(struct cpu_supply *supply)
{
    supply->next_steal_us = supply->clock_us + STEAL_INTERVAL_US;
    g_autofree char *text = NULL;
    struct record record = {.type = RECORD_STEAL};
    if (g_file_get_contents("/proc/stat", &text, NULL, NULL) &&
        steal_meter_add(&supply->steal, text, supply->clock_us, &record.steal))
        supply->sink.accept(supply->sink.context, &record);
}

struct cpu_supply *cpu_supply_create(struct record_sink sink)
{
    struct cpu_supply *supply = g_new0(struct cpu_supply, 1);
    supply->sink = sink;
    supply->cgroups = cgroup_monitor_create("/proc", MAX(sysconf(_SC_NPROCESSORS_ONLN), 0), sink);
    read_steal(supply);
    return supply;
}

void cpu_supply_destroy(struct cpu_supply *supply)
{
    cgroup_monitor_destroy(supply->cgroups);
    g_free(supply);
}

/* A file of a series ends just after a RECORD_COST, so readings go before that. */
void cpu_supply_add(struct cpu_supply *supply, const struct record *record, bool is_late)
{
    enum record_type type = record->type;
    bool is_edge = type == RECORD_PAUSE || type == RECORD_RESUME || type == RECORD_END;
    bool is_chance = type == RECORD_COST && !is_late;
    if (is_edge || (is_chance && supply->clock_us >= supply->next_cgroups_us))
        read_cgroups(supply);
    if (is_edge || (is_chance && supply->clock_us >= supply->next_steal_us))
        read_steal(supply);
    supply->sink.accept(supply->sink.context, record);
    if (type == RECORD_TICK)
        supply->clock_us += record->tick.elapsed_us;
    else if (type == RECORD_PROCESS)
        cgroup_monitor_add(supply->cgroups, record->process.process, (pid_t)record->process.pid,
                           supply->clock_us);
    else if (type == RECORD_PROCESS_END)
        cgroup_monitor_remove(supply->cgroups, record->process_end.process);
}
