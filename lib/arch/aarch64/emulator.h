/* Emulates A64 instructions on symbolic values. */
#pragma once

#include "lib/arch/aarch64/encoding.h"
#include "lib/arch/symbolic.h"

/* Runs the instruction, which lies at that address. A call is assumed to return, and to follow the
 * ABI. The caller follows jumps and returns itself. A signature does not count as a change to an
 * address. */
void a64_emulate(struct symbolic_state *state, uint32_t word, uint64_t address);

/* The value of a register in a field where 31 means zero. */
struct symbolic a64_value(const struct symbolic_state *state, unsigned number);
