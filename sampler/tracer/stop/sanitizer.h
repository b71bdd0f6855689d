/* LeakSanitizer's check at exit attaches to every thread, and fails if another tracer has one. */
#pragma once

#include "sampler/target/procfs/task.h"

enum sanitizer {
    SANITIZER_UNKNOWN,
    SANITIZER_ABSENT,
    SANITIZER_PRESENT,
};

/* It is quick while the answer is SANITIZER_UNKNOWN. Any other answer holds until the next exec. */
enum sanitizer sanitizer_find(pid_t tid, uint64_t virtual_bytes);

/* This can change within microseconds, so ask it just before the seize. */
bool sanitizer_is_checking(const struct task_directory *directory, pid_t pid);
