/* libunwind on copied stacks, at its best: its cache is on and as large as ours, and once warm it
 * reads nothing from the process. */
#pragma once

#include "sampler/target/modules/address_space.h"
#include "sampler/unwind/unwind.h"

struct offline_libunwind;

/* The space and its process must outlast the result, which lasts until the benchmark ends. */
struct offline_libunwind *offline_libunwind_create(const struct address_space *space);

/* Gives the depth and the addresses as unwind() does, for a stack without signal frames. */
void offline_libunwind_walk(struct offline_libunwind *unwinder, const struct snapshot *snapshot,
                            struct call_stack *stack);
