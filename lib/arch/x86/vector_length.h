/* The length of x86 instructions in the VEX and EVEX encodings. Capstone lacks many of them, such
 * as those on AVX-512 masks, and decoding must go on at the right byte. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* 0 unless the bytes start with a whole instruction of that kind. */
size_t vector_instruction_bytes(const uint8_t *code, size_t length);
