/* Finds the innermost of nested address ranges. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdint.h>

/* Release it with g_array_unref. */
GArray *range_index_create(void);

/* Adds the code that die covers, under a value above 0. Add outer ranges under lower values. */
void range_index_add(GArray *index, Dwarf_Die *die, uint32_t value);

/* Comes between the last addition and the first lookup. */
void range_index_seal(GArray *index);

/* The value at address, or 0. */
uint32_t range_index_find(const GArray *index, uint64_t address);
