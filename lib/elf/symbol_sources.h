/* What a symbol table is made from, beside ELF symbols. Each of these adds struct symbol to an
 * array, and takes a file in any state of damage. */
#pragma once

#include "lib/elf/symbol_table.h"

/* A `name@plt` for each stub through which x86 code calls another module, or an indirect function
 * among `functions`. The names are put in `names`. */
void add_plt_stubs(GArray *symbols, const struct elf_file *file,
                   const struct symbol_table *functions, GStringChunk *names);

/* The functions in the table that the runtime of Go 1.16 and later keeps, also when stripped. */
void add_go_functions(GArray *symbols, const struct elf_file *file);
