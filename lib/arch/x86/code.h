/* Reads x86 machine code, of either width, for what call-frame tables do not say. */
#pragma once

#include "lib/arch/architecture.h"

struct frame_shape x86_frame_shape(unsigned word_bytes, struct memory_range function,
                                   uint64_t address);

struct call_site x86_call_before(struct memory_range code);

/* EFLAGS.RF */
#define X86_RESUME_FLAG (UINT64_C(1) << 16)

/* For a thread with that flag. The two addresses are those of a string instruction. */
bool x86_was_interrupted(struct memory_range code, uint64_t source, uint64_t destination);

#define X86_STARTS_WITH(code, literal)                                                             \
    ((code).length >= sizeof(literal) - 1 &&                                                       \
     memcmp((code).bytes, literal, sizeof(literal) - 1) == 0)
