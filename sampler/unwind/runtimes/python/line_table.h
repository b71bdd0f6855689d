/* Decodes the table that gives the line of each instruction in a code object. */
#pragma once

#include "sampler/unwind/runtimes/interpreter.h"

enum {
    INSTRUCTION_BYTES = 2
};

/* Returns an array of struct line_range. An instruction without a line gets that of the one before
 * it. The table may be damaged. */
GArray *python_decode_lines(unsigned minor, const uint8_t *table, size_t bytes, int32_t first_line);
