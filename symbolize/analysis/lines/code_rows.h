/* The instructions that make up a function, with their times and their lines. */
#pragma once

#include "symbolize/analysis/lines/disassembler.h"
#include "symbolize/analysis/lines/place_times.h"

enum {
    MAX_CODE_ROWS = 1 << 18
};

struct code_row {
    struct instruction instruction;
    uint64_t outer_function;         /* the start of the real function that it is in */
    struct source_position position; /* in the function itself */
    struct source_frame inlined;     /* the innermost call that is inlined there; else all zero */
    struct place_time time;
};

/* Of struct code_row, by address. For an inlined function they are its copies in the functions
 * where it has time. Time at addresses that could not be decoded is left in *lost_us. */
GArray *code_rows(const struct profile *profile, enum time_mode mode, struct module_code *code,
                  uint32_t function, uint64_t *lost_us, GError **error);
