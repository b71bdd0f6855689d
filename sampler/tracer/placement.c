#include "sampler/tracer/placement.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sampler/clock.h"
#include "sampler/tracer/roster.h"

#define MEASURE_PERIOD_NS (250 * NS_PER_MS)

/* A core's line in /proc/stat gives its user, nice, system and idle time, in that order. */
static void measure_idleness(struct placement *placement, int64_t now_ns)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/stat", &text, NULL, NULL);
    uint64_t elapsed_ticks = (now_ns - placement->measured_ns) / (NS_PER_S / sysconf(_SC_CLK_TCK));
    placement->measured_ns = now_ns;
    CPU_ZERO(&placement->quiet);
    for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
        uint64_t core = strtoull(line + strlen("\ncpu"), &line, 10), idle = 0;
        for (int field = 0; field < 4; field++)
            idle = strtoull(line, &line, 10);
        if (core >= CPU_SETSIZE || !CPU_ISSET(core, &placement->allowed))
            continue;
        if (idle - placement->idle_ticks[core] > elapsed_ticks * 2 / 3)
            CPU_SET(core, &placement->quiet);
        placement->idle_ticks[core] = idle;
    }
}

void placement_init(struct placement *placement)
{
    *placement = (struct placement){0};
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    placement->chosen = placement->allowed;
    placement->cores = MAX(CPU_COUNT(&placement->allowed), 1);
    measure_idleness(placement, monotonic_ns());
}

static bool is_in_the_way(const GPtrArray *runners)
{
    int core = sched_getcpu();
    for (unsigned index = 0; index < runners->len; index++)
        if (((const struct thread *)runners->pdata[index])->core == core)
            return true;
    return false;
}

bool placement_avoid(struct placement *placement, const GPtrArray *runners)
{
    bool in_the_way = is_in_the_way(runners);
    bool confined = !CPU_EQUAL(&placement->chosen, &placement->allowed);
    int64_t now_ns = monotonic_ns();
    bool due = now_ns - placement->measured_ns >= MEASURE_PERIOD_NS;
    if (placement->cores == 1 || (!in_the_way && !(confined && due)))
        return in_the_way;
    if (due)
        measure_idleness(placement, now_ns);
    cpu_set_t vacant = placement->quiet;
    for (unsigned index = 0; index < runners->len; index++)
        CPU_CLR(((const struct thread *)runners->pdata[index])->core, &vacant);
    const cpu_set_t *choice = CPU_COUNT(&vacant) ? &vacant : &placement->allowed;
    if (!CPU_EQUAL(choice, &placement->chosen))
        sched_setaffinity(0, sizeof *choice, choice);
    placement->chosen = *choice;
    return in_the_way;
}
