/* The numbers of AArch64's registers, and the size of its instructions. */
#pragma once

/* Registers, numbered as in DWARF. x0 to x30 have their own numbers. */
enum {
    AARCH64_X0 = 0,
    AARCH64_X8 = 8,
    AARCH64_X19 = 19,
    AARCH64_FP = 29,
    AARCH64_LR = 30,
    AARCH64_SP = 31,
    AARCH64_PC = 32,
    AARCH64_REGISTER_COUNT,
    AARCH64_VG = 46,
};

enum {
    AARCH64_INSTRUCTION_BYTES = 4
};
