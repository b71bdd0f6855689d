/* Recognizes the x86 PLT stubs that GNU ld, gold, lld and mold write. */
#pragma once

#include "lib/arch/architecture.h"

enum {
    X86_STUB_ALIGNMENT_BYTES = 8,
    X86_USUAL_STUB_BYTES = 16,
};

struct plt_stub x86_decode_stub(const struct architecture *architecture, struct memory_range code,
                                uint64_t got);
