/* Merges what recordings define into a profile's tables, and translates their numbers. */
#pragma once

#include "symbolize/profile/profile.h"

struct merger;

struct merger *merger_create(struct profile *profile);
void merger_destroy(struct merger *merger);

/* Takes valid records. A start record begins a new numbering. */
void merger_add(struct merger *merger, const struct record *record);

/* The profile's row for the stack, call or object that the current recording has under number. */
uint32_t merger_row(const struct merger *merger, enum record_type type, uint64_t number);
