/* A thread's time, cut at its samples. The kernel's accounts say how much of each kind of time an
 * interval has, and the samples say only where in the program it went. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum time_kind {
    TIME_ON_CORE,
    TIME_CORE_WAIT, /* also the time that our stops and the host took */
    TIME_BLOCKED,
    TIME_KIND_LIMIT,
};

/* How a sample found its thread. */
enum sample_role {
    ROLE_NONE, /* there is no sample yet */
    ROLE_RUNNING,
    ROLE_CORE_WAIT,
    ROLE_SLEEPING,
    ROLE_GAP, /* sampling stopped here, so no function may get the time until the next sample */
};

/* From one sample to the next, or to the thread's end. */
struct interval {
    uint64_t time_us;
    uint64_t duration_us;
    uint64_t account_us[TIME_KIND_LIMIT]; /* within it */
    uint64_t weight_us[TIME_KIND_LIMIT];  /* that its sample is given */
    /* About its sample: */
    uint32_t period_us;
    uint32_t pause_us;
    enum sample_role role;
    bool is_state_only;
    bool was_woken;
    bool in_call;
    bool is_remote;
    /* About the time after the sample: */
    bool stayed_awake;
    bool outlasted_a_tick;
};
