/* Reads x86 machine code, of either width, for what call-frame tables do not say. */
#pragma once

#include "sampler/arch/architecture.h"

struct frame_shape x86_frame_shape(unsigned word_bytes, struct memory_range function,
                                   uint64_t address);

struct call_site x86_call_before(struct memory_range code);

#define X86_STARTS_WITH(code, literal)                                                             \
    ((code).length >= sizeof(literal) - 1 &&                                                       \
     memcmp((code).bytes, literal, sizeof(literal) - 1) == 0)
