/* Merges what recordings define into a profile's tables, and translates their numbers. */
#pragma once

#include "symbolize/profile/profile.h"

struct definitions;

struct definitions *definitions_create(struct profile *profile);
void definitions_destroy(struct definitions *definitions);

/* Takes valid records. A start record begins a new numbering. */
void definitions_add(struct definitions *definitions, const struct record *record);

/* The profile's row for the stack, call or object that the current recording has under number. */
uint32_t definitions_row(const struct definitions *definitions, enum record_type type,
                         uint64_t number);
