/* The stubs that linkers put between a call and its target. */
#pragma once

#include "lib/arch/architecture.h"

struct plt_stub aarch64_decode_stub(const struct architecture *architecture,
                                    struct memory_range code, uint64_t got);

/* Whether the instruction at the address is the jump that ends a stub of a PLT, or a veneer, which
 * extends the range of a call. If so, it gives the bytes that the stub has pushed. */
bool aarch64_ends_stub(struct memory_range code, uint64_t address, unsigned *pushed_bytes);
