/* Names the implementations of indirect functions (IFUNCs), such as the C library's many versions
 * of strcmp. A stripped file has a symbol only for the resolver, which chooses one of them. */
#pragma once

#include "lib/elf/symbols/symbol_table.h"

/* Adds a struct symbol called `name@ifunc` for each function that has no symbol, and that a
 * resolver in the table can return. It is `one/other@ifunc` if several can. No code is run. */
void add_implementations(GArray *symbols, const struct elf_file *file, struct symbol_table *table);
