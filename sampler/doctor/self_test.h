/* Samples a child, exactly as `stopframe record -p` would. */
#pragma once

#include "lib/base/failure.h"

/* True if a running thread, and a sleeping one where those can be read, gave a whole stack with the
 * expected name in it. The caller must not ignore SIGCHLD, and must meet the conditions of
 * sampler_start. */
bool self_test_run(GError **error);
