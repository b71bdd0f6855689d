/* Detects that one of stopframe's own threads hangs, as opposed to being slow or waiting for a
 * core. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/clock.h"
#include "sampler/target/watchdog/wait_reason.h"

/* A thread that sleeps this long without waking is considered hung. */
#define HANG_TIMEOUT_NS (2 * NS_PER_S)
#define HANG_CHECK_INTERVAL_NS (100 * NS_PER_MS)

/* Starts zeroed. */
struct hang_detector {
    bool is_asleep; /* at the last check */
    int64_t progress;
    int64_t checked_ns;
    int64_t length_ns;
};

/* For how long the thread has slept without waking once. Call it about every
 * HANG_CHECK_INTERVAL_NS. Time in which the caller was itself suspended does not count. */
int64_t hang_detector_check(struct hang_detector *detector, pid_t tid);

/* What the thread waits for, such as "/mnt/lib.so" or "the kernel". Free it with g_free. */
char *hang_describe(const struct wait_reason *reason, pid_t tid);
