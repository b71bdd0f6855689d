/* Go on AArch64. A function keeps its return address at its stack pointer, and its frame pointer
 * points one word below that. But the runtime does not keep that pointer when it switches to the
 * thread's own stack: in a call of C, and before Go 1.21 in systemstack. The way back is then only
 * in the goroutine's runtime.g. These functions are as in struct runtime. */
#pragma once

#include "sampler/target/memory.h"
#include "sampler/unwind/cursor.h"

struct left_stack go_aarch64_find_left_stack(const struct snapshot *snapshot, struct memory memory);
bool go_aarch64_step(struct cursor *cursor, uint64_t address, enum stack_end *end);
