/* The direct calls and jumps by which a function is left. See struct architecture. */
#pragma once

#include "lib/arch/architecture.h"

void aarch64_find_exits(struct memory_range function, GArray *exits);
