/* Programs that a test compiles with a shell command. For scratch tests.
 *
 * A compiler is slow in an emulated machine, so tests/stacks/prebuild runs the same tests on the
 * host first. With $PREBUILD_WITH, a folder of tools for AArch64, they only build, in the folder
 * $PREBUILT. With $PREBUILT alone, they take their programs from there. */
#pragma once

#include "tests/support/testing.h"

#define NO_TABLES " -fno-asynchronous-unwind-tables -fno-unwind-tables "

/* The setup and the teardown of a group of tests. */
int builds_enter(void **state);
int builds_leave(void **state);

bool is_prebuilding(void);

/* Leaves what the command makes in the current folder. Each command runs once in a group. The test
 * is skipped on another architecture, unless that is NULL, and without the programs in `needs`,
 * unless it was prebuilt. In the command, $S is tests/stacks and $ROOT the source tree. */
void build_once(const char *command, const char *needs, const char *architecture);
