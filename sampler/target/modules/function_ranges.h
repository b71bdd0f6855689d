/* Finds the bounds of functions that have no symbol, from the call-frame tables. The name of a
 * result is empty, and its size is 0 if no function covers the address. */
#pragma once

#include "lib/elf/symbol_table.h"

/* Looks in the index of .eh_frame, which most files have. */
struct symbol function_ranges_in_index(const struct elf_file *file, uint64_t address);

/* The functions of the tables that have no index. */
struct function_ranges;

/* debug_frame_file may be NULL. Otherwise libdw must have opened it, which unpacks the section. */
struct function_ranges *function_ranges_create(const struct elf_file *file,
                                               const struct elf_file *debug_frame_file);

/* Accepts NULL. */
void function_ranges_destroy(struct function_ranges *ranges);

struct symbol function_ranges_find(const struct function_ranges *ranges, uint64_t address);
