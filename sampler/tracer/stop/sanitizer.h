/* LeakSanitizer's check at exit attaches to every thread, and fails if another tracer has one. */
#pragma once

#include "sampler/target/procfs/task.h"

/* AddressSanitizer reserves more address space than this at its start. */
#define SANITIZER_VIRTUAL_BYTES (UINT64_C(1) << 35)

/* Takes the text of a process's maps. */
bool sanitizer_is_mapped(const char *maps);

/* This can change within microseconds, so ask it just before the seize. */
bool sanitizer_is_checking(const struct task_directory *directory, pid_t pid);
