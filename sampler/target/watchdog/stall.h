/* Detects that one of stopframe's own threads hangs, as opposed to being slow or waiting for a
 * core. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/clock.h"
#include "sampler/target/watchdog/wait_note.h"

/* A thread that sleeps this long without waking is considered hung. */
#define STALL_PATIENCE_NS (2 * NS_PER_S)
#define STALL_LOOK_NS (100 * NS_PER_MS)

/* Starts zeroed. */
struct stall {
    bool is_asleep; /* at the last check */
    int64_t progress;
    int64_t checked_ns;
    int64_t length_ns;
};

/* For how long the thread has slept without waking once. Call it about every STALL_LOOK_NS. Time in
 * which the caller was itself suspended does not count. */
int64_t stall_measure(struct stall *stall, pid_t tid);

/* What the thread waits for, such as "/mnt/lib.so" or "the kernel". Free it with g_free. */
char *wait_note_describe(const struct wait_note *note, pid_t tid);
