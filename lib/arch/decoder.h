/* Capstone, set up for an architecture and to give the details of operands. */
#pragma once

#include <capstone.h>

#include "lib/arch/architecture.h"
#include "lib/base/failure.h"

struct decoder {
    const struct architecture *architecture;
    csh capstone;
    cs_insn *instruction; /* the one that was read last */
};

bool decoder_init(struct decoder *decoder, const struct architecture *architecture, GError **error);
void decoder_deinit(struct decoder *decoder);

/* Reads the first instruction of the code, and moves the start of the code past it. Returns false
 * if Capstone knows no such instruction. */
bool decoder_read(struct decoder *decoder, struct memory_range *code);

/* Whether the last instruction belongs to a group such as CS_GRP_JUMP. */
bool decoder_in_group(const struct decoder *decoder, unsigned group);
