/* A real program under load. */
#pragma once

#include "tests/bench/harness/benchmark.h"

/* Starts redis-server on a Unix socket, and redis-benchmark against it until the benchmark ends.
 * Returns the server once the load has begun. Skips the benchmark if either is not installed. */
struct child *start_loaded_redis(struct table *table);
