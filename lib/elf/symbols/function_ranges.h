/* Finds the bounds of functions that have no symbol, from the call-frame tables. The name of a
 * result is empty, and its size is 0 if no function covers the address. */
#pragma once

#include "lib/elf/symbols/symbol_table.h"

/* Looks in the index of .eh_frame, which most files have. */
struct symbol function_ranges_in_index(const struct elf_file *file, uint64_t address);

/* Returns an array of the functions in the tables that have no index. debug_frame_file may be NULL.
 * Otherwise libdw must have opened it, which unpacks the section. */
GArray *function_ranges_read(const struct elf_file *file, const struct elf_file *debug_frame_file);

struct symbol function_ranges_find(const GArray *functions, uint64_t address);
