/* Fills a symbol table from every source of names that a module has. */
#pragma once

#include "lib/elf/symbols/symbol_table.h"

/* Indexes the full and the dynamic symbols of a module's file and of its debug file. Either may be
 * NULL; both must outlive the table. Without full symbols it uses MiniDebugInfo and Go's function
 * table. PLT stubs are named `name@plt`, and unnamed implementations of IFUNCs `name@ifunc`. */
struct symbol_table *symbol_table_load(const struct elf_file *file,
                                       const struct elf_file *debug_file);
