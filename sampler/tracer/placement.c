#include "sampler/tracer/placement.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sampler/clock.h"

#define MEASURE_PERIOD_NS (250 * NS_PER_MS)
/* A nap outlasts the skid many times, and is of random length so that no loop keeps step with it.
 */
#define SHORTEST_NAP_NS (100 * NS_PER_US)
#define LONGEST_NAP_NS (400 * NS_PER_US)

/* A core's line in /proc/stat gives its user, nice, system and idle time, in that order. */
static void measure_idleness(struct placement *placement, int64_t now_ns)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/stat", &text, NULL, NULL);
    uint64_t elapsed_ticks = (now_ns - placement->measured_ns) / procfs_tick_ns();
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

void placement_choose_guide(struct placement *placement, const GPtrArray *runners)
{
    if (runners->len == 0)
        return;
    const struct thread *thread = runners->pdata[g_random_int_range(0, (int)runners->len)];
    placement->guide = thread->task.tid;
}

/* The tracer cannot take the core of a real-time thread. */
static bool can_be_joined(const struct placement *placement, pid_t tid, int core)
{
    int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
    return CPU_ISSET(core, &placement->allowed) &&
           (policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE);
}

void placement_join(const struct placement *placement, const struct roster *roster)
{
    struct thread *guide = roster_find_thread(roster, placement->guide);
    struct task_stat stat;
    /* A release often sends a thread to another core, so the last survey's is out of date. */
    if (!guide || !task_read_stat(&guide->task, &stat) ||
        !can_be_joined(placement, placement->guide, stat.core))
        return;
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(stat.core, &core);
    sched_setaffinity(0, sizeof core, &core);
    /* The move itself came from another core, and has skidded like an interrupt. */
    nanosleep(&(struct timespec){.tv_nsec = g_random_int_range(SHORTEST_NAP_NS, LONGEST_NAP_NS)},
              NULL);
    /* While it holds threads, it must be free to leave a core that is taken from it. */
    sched_setaffinity(0, sizeof placement->allowed, &placement->allowed);
}

bool placement_is_apart(const struct placement *placement, const struct thread *thread)
{
    return thread->core != sched_getcpu() &&
           can_be_joined(placement, thread->task.tid, thread->core);
}
