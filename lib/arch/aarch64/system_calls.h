/* What the code around a stopped thread shows of its system call. See struct architecture. */
#pragma once

#include "lib/arch/architecture.h"

enum call_place aarch64_call_place(struct memory_range code, uint64_t pc, uint64_t number);
bool aarch64_jumps_to(struct memory_range code, uint64_t address);
uint64_t aarch64_own_signature_mask(void);
