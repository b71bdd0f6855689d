/* Recognizes single instructions, and short fixed sequences. See struct architecture. */
#pragma once

#include "lib/arch/architecture.h"

struct call_site aarch64_call_before(struct memory_range code);
enum trampoline aarch64_trampoline(struct memory_range code);
bool aarch64_is_trap(struct memory_range code);
