/* Reads the table of functions that a program of Go 1.16 or later keeps even when it is
 * stripped. */
#pragma once

#include "lib/elf/symbols/symbol_table.h"

/* Adds a struct symbol to the array for each function. The file may be damaged in any way. */
void add_go_functions(GArray *symbols, const struct elf_file *file);
