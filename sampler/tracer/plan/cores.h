/* The machine's cores: which the tracer may use, which the target uses, and how idle each is. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "sampler/tracer/plan/placement.h"

struct cores {
    unsigned count; /* one more than the highest number that has been allowed */
    cpu_set_t allowed;
    struct core_use use[CPU_SETSIZE];
    int64_t used_ns[CPU_SETSIZE]; /* when the target was last seen there */
    struct core_times {
        int64_t idle_ns, steal_ns;
    } times[CPU_SETSIZE];
    int64_t measured_ns, refreshed_ns;
    pid_t parent;
};

void cores_init(struct cores *cores);

/* Follows a cpuset that changes, and cores that go offline. Call it between plans. */
void cores_refresh(struct cores *cores);

static inline bool core_is_allowed(const struct cores *cores, int core)
{
    return core >= 0 && (unsigned)core < cores->count && cores->use[core].allowed;
}

/* A thread that a stopper can displace has run there. */
void cores_note_use(struct cores *cores, int core, int64_t time_ns);

/* At each tick, call the first, then the second for each runnable thread, then the third. */
void cores_begin_tick(struct cores *cores);
void cores_note_runnable(struct cores *cores, int core, bool is_busy);
void cores_update(struct cores *cores, int64_t now_ns);

/* The most that the host took from one core in the last fraction of a second; 0 if that is unknown.
 */
int64_t cores_recent_steal_ns(const struct cores *cores, int64_t now_ns);

/* The cores for the tracer's other work. While a core is idle, those of busy threads are left
 * out. */
cpu_set_t cores_for_other_work(const struct cores *cores);
