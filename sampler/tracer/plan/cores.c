#include "sampler/tracer/plan/cores.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/text.h"

#define MEASURE_PERIOD_NS (250 * NS_PER_MS)
/* For so long a core keeps its stopper, in case a thread comes back. */
#define LATELY_NS (1 * NS_PER_S)

/* A core that is offline has no line, and keeps its times. */
static void read_times(struct core_times *times, unsigned count)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/stat", &text, NULL, NULL);
    for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
        uint64_t core = strtoull(line + strlen("\ncpu"), &line, 10);
        struct core_ticks ticks;
        if (core < count && parse_core_ticks(line, &ticks))
            times[core] = (struct core_times){(int64_t)ticks.idle * procfs_tick_ns(),
                                              (int64_t)ticks.steal * procfs_tick_ns()};
    }
}

static void measure_idleness(struct cores *cores, int64_t now_ns)
{
    g_autofree struct core_times *before = g_memdup2(cores->times, cores->count * sizeof *before);
    read_times(cores->times, cores->count);
    for (unsigned core = 0; core < cores->count; core++) {
        double share = (double)(cores->times[core].idle_ns - before[core].idle_ns) /
                       (double)(now_ns - cores->measured_ns);
        cores->use[core].idle_share = cores->measured_ns ? CLAMP(share, 0, 1) : 1;
    }
    cores->measured_ns = now_ns;
}

int64_t cores_recent_steal_ns(const struct cores *cores, int64_t now_ns)
{
    if (now_ns - cores->measured_ns > 2 * MEASURE_PERIOD_NS)
        return 0;
    g_autofree struct core_times *times = g_new0(struct core_times, cores->count);
    read_times(times, cores->count);
    int64_t steal_ns = 0;
    for (unsigned core = 0; core < cores->count; core++)
        steal_ns = MAX(steal_ns, times[core].steal_ns - cores->times[core].steal_ns);
    return steal_ns;
}

static void note_allowed(struct cores *cores, pid_t pid)
{
    cores->refreshed_ns = monotonic_ns();
    if (sched_getaffinity(pid, sizeof cores->allowed, &cores->allowed) != 0)
        return;
    for (unsigned core = 0; core < CPU_SETSIZE; core++) {
        cores->use[core].allowed = CPU_ISSET(core, &cores->allowed);
        cores->count = cores->use[core].allowed ? MAX(core + 1, cores->count) : cores->count;
    }
}

void cores_init(struct cores *cores)
{
    *cores = (struct cores){.parent = getppid()};
    note_allowed(cores, 0);
}

/* The tracer narrows its own affinity, so it reads its parent's. */
void cores_refresh(struct cores *cores)
{
    if (monotonic_ns() - cores->refreshed_ns >= MEASURE_PERIOD_NS && getppid() == cores->parent)
        note_allowed(cores, cores->parent);
}

void cores_note_use(struct cores *cores, int core, int64_t time_ns)
{
    if (core_is_allowed(cores, core))
        cores->used_ns[core] = MAX(cores->used_ns[core], time_ns);
}

void cores_begin_tick(struct cores *cores)
{
    for (unsigned core = 0; core < cores->count; core++)
        cores->use[core].has_runnable = cores->use[core].has_busy_thread = false;
}

void cores_note_runnable(struct cores *cores, int core, bool is_busy)
{
    if (!core_is_allowed(cores, core))
        return;
    cores->use[core].has_runnable = true;
    cores->use[core].has_busy_thread |= is_busy;
}

void cores_update(struct cores *cores, int64_t now_ns)
{
    bool has_busy_thread = false;
    for (unsigned core = 0; core < cores->count; core++) {
        cores->use[core].lately_used =
            cores->used_ns[core] && now_ns - cores->used_ns[core] < LATELY_NS;
        has_busy_thread |= cores->use[core].has_busy_thread;
    }
    if (has_busy_thread && now_ns - cores->measured_ns >= MEASURE_PERIOD_NS)
        measure_idleness(cores, now_ns);
}

cpu_set_t cores_for_other_work(const struct cores *cores)
{
    cpu_set_t chosen = cores->allowed;
    for (unsigned core = 0; core < cores->count; core++)
        if (cores->use[core].has_busy_thread)
            CPU_CLR(core, &chosen);
    return CPU_COUNT(&chosen) && placement_spare_cores(cores->use, cores->count) ? chosen
                                                                                 : cores->allowed;
}
