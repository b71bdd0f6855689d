/* The frame that the kernel pushes to run a signal handler: a siginfo, and then a ucontext. */
#pragma once

#include "lib/arch/aarch64/registers.h"
#include "lib/arch/architecture.h"

enum {
    /* In words from the frame's start. The registers follow in DWARF's order. */
    AARCH64_SIGNAL_X0 = 39
};

uint64_t aarch64_find_interrupted_sp(struct memory_range stack);
