/* Finds DW_CFA_AARCH64_negate_ra_state among the operations of a call-frame table. libunwind before
 * version 1.7 gives up at one, so the walk hides them from it. */
#pragma once

#include "lib/base/memory_range.h"

enum {
    MAX_SIGNING_MARKS = 64
};

struct signing_marks {
    unsigned count;
    uint64_t addresses[MAX_SIGNING_MARKS];
};

/* The operations are those of one FDE. The search ends at one that it does not know. */
void signing_marks_find(struct signing_marks *marks, struct memory_range operations);

/* Returns the word that was read at an address, with a DW_CFA_nop for each mark in it. */
uint64_t signing_marks_hide(const struct signing_marks *marks, uint64_t address, uint64_t word);
