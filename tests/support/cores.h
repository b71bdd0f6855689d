/* Makes core files, and holds their stacks to those of other tools. For scratch tests. */
#pragma once

#include "tests/support/observe.h"

#define dump_core(path, ...) run(STOPFRAME, "dump", "--core", path, ##__VA_ARGS__)

/* Why the kernel would not write a whole core into a process's folder, or NULL. */
const char *obstacle_to_cores(void);

/* Skips the test if there is such a reason. Else lets the process have a core of any size. */
void allow_core(pid_t pid);

/* Waits for a target that was allowed one to die, and returns the path of its core. */
const char *await_core(struct child *target);

/* Both of these, with SIGXCPU in between, which hardly any program handles. */
const char *kill_for_core(struct child *target);

/* Has gcore write the core of a target, which goes on. Skips the test if that cannot be done. */
const char *run_gcore(struct child *target);

/* How the frames of all threads compare with those that gdb and eu-stack find. */
enum core_agreement {
    CORE_SAME_AS_BOTH,
    CORE_SAME_AS_ONE,  /* the two differ from each other */
    CORE_GOES_FURTHER, /* it has each frame that they agree on, and more */
    CORE_DIFFERS,
};

/* Prints the stacks of a thread that differs. */
enum core_agreement compare_core(const char *path, const char *program);
