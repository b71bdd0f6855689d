/* Tells a thread that hangs from one that is only slow, or that waits for a core. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/clock.h"

/* A stall this long is taken for a hang. */
#define STALL_PATIENCE_NS (2 * NS_PER_S)
#define STALL_LOOK_NS (100 * NS_PER_MS)

/* All zero to begin with. */
struct stall {
    bool is_asleep; /* at the last look */
    int64_t progress;
    int64_t looked_ns;
    int64_t length_ns;
};

/* For how long the thread has slept without waking once. Call it about every STALL_LOOK_NS. Time in
 * which the caller was itself suspended does not count. */
int64_t stall_measure(struct stall *stall, pid_t tid);
