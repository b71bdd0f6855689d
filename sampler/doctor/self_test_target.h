/* The child that the self-test samples. One of its threads runs and one sleeps, each in a callback
 * of a C library function, which has a name even if stopframe itself has been stripped. */
#pragma once

#include <sys/types.h>

#include "lib/base/failure.h"

#define SELF_TEST_FUNCTION "lfind"

/* Returns its pid once it may be traced, or 0. It dies with the caller. */
pid_t self_test_target_start(GError **error);

void self_test_target_end(pid_t pid);
