/* The text of A64 instructions. See struct architecture. */
#pragma once

#include "lib/arch/architecture.h"

bool aarch64_disassemble(struct decoder *decoder, struct memory_range code, GStringChunk *texts,
                         struct instruction *instruction);
