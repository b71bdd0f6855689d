/* The bounds of functions, from a file's call-frame sections, for a file with no index of them. */
#pragma once

#include "lib/elf/symbol_table.h"

struct function_ranges;

/* debug_frame_file, which may be NULL, has been opened by libdw, which unpacks the section. */
struct function_ranges *function_ranges_create(const struct elf_file *file,
                                               const struct elf_file *debug_frame_file);

/* Accepts NULL. */
void function_ranges_destroy(struct function_ranges *ranges);

/* The name is empty, and the size is 0 if no function covers the address. */
struct symbol function_ranges_find(const struct function_ranges *ranges, uint64_t address);
