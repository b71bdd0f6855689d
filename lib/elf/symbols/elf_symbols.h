/* Reads the symbols of code from an ELF file's symbol tables. */
#pragma once

#include "lib/elf/symbols/symbol_table.h"

/* Adds the full and the dynamic symbols to the table. Returns whether the file has full symbols. */
bool add_elf_symbols(struct symbol_table *table, const struct elf_file *file);
