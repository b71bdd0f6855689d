/* Emulates x86 instructions on symbolic values. */
#pragma once

#include "lib/arch/decoder.h"
#include "lib/arch/symbolic.h"

/* Runs the decoder's last instruction. A call is assumed to return, and to follow the ABI. The
 * caller follows jumps and returns itself. */
void x86_emulate(struct symbolic_state *state, const struct decoder *decoder);

struct symbolic x86_operand_value(const struct symbolic_state *state, const cs_x86_op *operand);
