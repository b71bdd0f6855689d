/* Runs x86 instructions on symbols instead of numbers, to learn what they do to the stack. */
#pragma once

#include <capstone.h>

#include "lib/arch/architecture.h"

enum {
    MACHINE_REGISTERS = 16,
    ALIGNED_SP = MACHINE_REGISTERS, /* as a symbol's register: the stack pointer, once aligned */
    MACHINE_STORES = 16,
};

struct symbolic {
    enum {
        SYMBOLIC_UNKNOWN,
        SYMBOLIC_SUM,  /* what the register held at the start, plus the offset */
        SYMBOLIC_WORD, /* what memory held at the start, at that sum */
    } kind;
    unsigned number;
    int64_t offset;
};

struct x86_machine {
    const struct architecture *architecture;
    struct symbolic registers[MACHINE_REGISTERS];
    struct {
        struct symbolic address, value;
    } stores[MACHINE_STORES]; /* only those of values that are known, and the first few */
    unsigned store_count;
};

void x86_machine_init(struct x86_machine *machine, const struct architecture *architecture);

/* A call is taken to return, as the ABI says. Jumps and returns are the caller's to follow. */
void x86_machine_run(struct x86_machine *machine, csh decoder, const cs_insn *instruction);

struct symbolic x86_machine_load(const struct x86_machine *machine, struct symbolic address);
