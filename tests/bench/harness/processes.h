/* Starting, placing and awaiting programs without disturbing what is being measured. */
#pragma once

#include "tests/support/observe.h"

#define BENCH_TARGET(name) (BUILD_DIRECTORY "/tests/bench/targets/" name)

/* Put before a command, lets the benchmark's other children trace it, also under Yama's scope 1. */
#define TRACEABLE BENCH_TARGET("traceable")

/* The index-th of the cores that the caller may run on now, or -1. */
int allowed_core(unsigned index);

/* Confines the caller, and the programs that it starts from now on. */
void pin_to_core(int core);

/* Like child_expect with status 0, but it sleeps until the exit instead of looking often. */
struct child *await_success(struct child *child);
