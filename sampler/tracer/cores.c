#include "sampler/tracer/cores.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sampler/clock.h"

#define MEASURE_PERIOD_NS (250 * NS_PER_MS)
/* For so long a core keeps its stopper, in case a thread comes back. */
#define LATELY_NS (1 * NS_PER_S)

/* A core's line in /proc/stat gives its user, nice, system, idle and I/O wait time, in that order.
 */
static void measure_idleness(struct cores *cores, int64_t now_ns)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/stat", &text, NULL, NULL);
    double elapsed_ticks = (double)(now_ns - cores->measured_ns) / (double)procfs_tick_ns();
    bool is_first = cores->measured_ns == 0;
    cores->measured_ns = now_ns;
    for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
        uint64_t core = strtoull(line + strlen("\ncpu"), &line, 10), field[5];
        for (size_t index = 0; index < G_N_ELEMENTS(field); index++)
            field[index] = strtoull(line, &line, 10);
        if (core >= cores->count)
            continue;
        uint64_t idle = field[3] + field[4];
        double share = (double)(int64_t)(idle - cores->idle_ticks[core]) / elapsed_ticks;
        cores->use[core].idle_share = is_first ? 1 : CLAMP(share, 0, 1);
        cores->idle_ticks[core] = idle;
    }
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

/* The tracer narrows its own affinity, so the parent's tells. */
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
        cores->use[core].has_runner = cores->use[core].has_busy_runner = false;
}

void cores_note_runner(struct cores *cores, int core, bool is_busy)
{
    if (!core_is_allowed(cores, core))
        return;
    cores->use[core].has_runner = true;
    cores->use[core].has_busy_runner |= is_busy;
}

void cores_update(struct cores *cores, int64_t now_ns)
{
    bool has_busy_runner = false;
    for (unsigned core = 0; core < cores->count; core++) {
        cores->use[core].lately_used =
            cores->used_ns[core] && now_ns - cores->used_ns[core] < LATELY_NS;
        has_busy_runner |= cores->use[core].has_busy_runner;
    }
    if (has_busy_runner && now_ns - cores->measured_ns >= MEASURE_PERIOD_NS)
        measure_idleness(cores, now_ns);
}

cpu_set_t cores_for_other_work(const struct cores *cores)
{
    cpu_set_t chosen = cores->allowed;
    for (unsigned core = 0; core < cores->count; core++)
        if (cores->use[core].has_busy_runner)
            CPU_CLR(core, &chosen);
    return CPU_COUNT(&chosen) && placement_spare_cores(cores->use, cores->count) ? chosen
                                                                                 : cores->allowed;
}
