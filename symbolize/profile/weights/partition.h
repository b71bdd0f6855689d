/* Divides each interval of a thread exactly into the kinds of time. */
#pragma once

#include "symbolize/profile/weights/interval.h"

/* The accounts come in as the kernel's gains, which lag, and go out adding up to each duration.
 *
 * A gain that does not fit in its interval goes into earlier ones, and CPU time then into later
 * ones. What fits nowhere is dropped, CPU time last. Unexplained time then counts as waiting for a
 * core if the thread stayed awake or was held by a stop, and otherwise as blocked. */
void partition_intervals(struct interval *intervals, unsigned count);
