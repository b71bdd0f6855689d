/* What each core's stopper does at the next tick. This is a pure function.
 *
 * A detach wakes its thread. If the stopper is then on that thread's core while another is idle,
 * the kernel moves the thread there, and it loses its caches. So a stopper on an idle core makes
 * the stop as a proxy, and the one on the thread's core only occupies that until the interrupt is
 * sent.
 */
#pragma once

#include <stdbool.h>

struct core_use {
    bool allowed;         /* the tracer may run there */
    bool lately_used;     /* by a thread that a stopper can displace */
    bool has_runnable;    /* a thread of the target is runnable there now */
    bool has_busy_thread; /* one that has not slept lately, and so would have stayed there */
    double idle_share;    /* of its recent time */
};

struct core_role {
    enum {
        ROLE_NONE,
        ROLE_STOP,
        ROLE_OCCUPY, /* it stops the thread itself if its partner is late */
        ROLE_PROXY,  /* unless it displaces a thread itself */
    } kind;
    unsigned partner;
};

void placement_assign(const struct core_use *cores, unsigned count, struct core_role *roles);

/* How many cores' worth of time is idle, rounded up from four fifths. */
unsigned placement_spare_cores(const struct core_use *cores, unsigned count);
