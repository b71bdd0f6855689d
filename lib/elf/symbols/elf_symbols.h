/* Reads an ELF file's symbol tables, for its functions and for the variables in which locks lie. */
#pragma once

#include "lib/elf/symbols/symbol_table.h"

/* Adds the functions among the full and the dynamic symbols. Returns whether it has full ones. */
bool add_elf_symbols(struct symbol_table *table, const struct elf_file *file);

/* Adds the names of all symbols, defined or not. They live as long as the file, which may be NULL.
 */
void add_symbol_names(GPtrArray *names, const struct elf_file *file);

/* The symbol of the variable that covers address, which lives as long as the file; or NULL. Sets
 * *offset to the offset in it, or to 0 if it is too small for more than one lock. file may be
 * NULL. */
const char *variable_search(const struct elf_file *file, uint64_t address, uint64_t *offset);
