/* Names the stubs in the procedure linkage table, which have no symbols of their own. */
#pragma once

#include "lib/elf/symbols/symbol_table.h"

/* Adds a struct symbol called `name@plt` for each stub that calls another module, or an indirect
 * function among `functions`. The names are stored in `names`. The file may be damaged in any
 * way. */
void add_plt_stubs(GArray *symbols, const struct elf_file *file,
                   const struct symbol_table *functions, GStringChunk *names);
