/* What a benchmark's file includes. Each benchmark runs in a process and a directory of its own,
 * and whatever it started is killed when it ends. fail_test ends it as failed. */
#pragma once

#include "lib/base/clock.h"
#include "tests/bench/harness/processes.h"
#include "tests/bench/harness/series.h"
#include "tests/bench/harness/table.h"

struct benchmark {
    const char *name;
    void (*measure)(struct table *table);
};

/* Defines a benchmark, and has the linker enter it in the list that main.c runs. */
#define BENCHMARK(name)                                                                            \
    static void measure_##name(struct table *table);                                               \
    static const struct benchmark entry_##name                                                     \
        __attribute__((used, section("benchmarks"), aligned(8))) = {#name, measure_##name};        \
    static void measure_##name(struct table *table)

/* Ends the benchmark as one that this machine cannot run. */
G_NORETURN void benchmark_skip(struct table *table, const char *reason);

/* Skips the benchmark unless the program is in PATH. */
void benchmark_require(struct table *table, const char *program);

/* A count or a duration, times $SCALE, and at least 1. A small scale makes a quick, rough run. */
unsigned scaled(unsigned amount);

/* Confines the benchmark, and what it starts from now on, to two cores, or else skips it. */
void benchmark_use_two_cores(struct table *table);
