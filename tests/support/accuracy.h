/* Compares the default recording with a target's known answer. All of it needs a scratch_test. */
#pragma once

#include "tests/support/observe.h"

/* Waits until the running samples tell as much as `count` samples of equal weight would. */
void await_running_samples(unsigned count);

/* Expects the 60, 30 and 10% of TARGET("split"), within what chance allows for the samples. */
void expect_split_shares(void);

/* Expects the CPU time that a finished target has printed after "cpu ", within 1%. */
void expect_cpu_total(const struct child *target);
